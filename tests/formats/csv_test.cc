#include <string>

#include "absl/strings/str_cat.h"
#include "dump/formats/lifetime_csv.h"
#include "dump/formats/trace_csv.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/formats/reading.h"

namespace bfc {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

History HistoryIn(const std::string& text) {
  return MustRead(text).histories.at(0);
}

TEST(TraceCsvTest, ReadsAndWritesVersion1) {
  const History history = HistoryIn(Sample("v1.trace.csv"));
  EXPECT_EQ(Events(history), "b0:4096 a1:1000 a2:0 f1 a3:300 f0");
  EXPECT_THAT(history.ids, ElementsAre("weights", "1", "2", "1"));
  EXPECT_THAT(history.names, ElementsAre("", "dense, first", "conv2d",
                                         "=SUM(A1)", "say \"hi\""));
  EXPECT_EQ(history.buffers[1].alignment, 512U);
  EXPECT_EQ(history.events[0].stream, kNoStream);
  EXPECT_EQ(history.events[3].stream, 1U);
  EXPECT_EQ(history.events[3].thread, 1U);
  EXPECT_EQ(history.events[4].step, -3);

  const std::string path = ScratchPath("v1.csv");
  ASSERT_TRUE(WriteTraceCsv(history, path).ok());
  EXPECT_EQ(BytesOf(path), Sample("v1.trace.csv"));
}

TEST(TraceCsvTest, SavedFormsGiveTheCleanResult) {
  for (const char* text : {
           "op,id,bytes\na,1,4096\nf,1\n",
           "op,id,bytes\r\na,1,4096\r\nf,1,\r\n",
           "```csv\nop,id,bytes\na,1,4096\nf,1\n```\n",
           "op,id,bytes\ra,1,4096\rf,1,",
           "\xef\xbb\xbfOp;ID;Bytes\nA;1;4096,0\nF;1;\n",
           "sep=;\nop;id;bytes\na;1;4.096\n;;\nf;1;\n",
           "bytes\top\tid\n4096\ta\t1\n\tf\t1\n",
           "bytes\top\tid\n4096\ta\t1\n\t\"f\"\t1\n",
           "\"op\",\"id\",\"bytes\"\n\"a\",\"1\",\"4,096\"\n\"f\",\"1\",\"\"\n",
           "My trace,,\n\n op , id , bytes ,,\n a , 1 , 4096 ,,\n\nf,1,,,\n",
           ",op,id,bytes,step\n0,a,1.0,4096.0,NaN\n1,f,1,NaN,NaN\n",
           "op,id,bytes\n# a \"comment\na,1,4.096000e+03\nop,id,bytes\nf,1,\n",
       }) {
    const History history = HistoryIn(text);
    EXPECT_EQ(Events(history), "a0:4096 f0") << text;
    EXPECT_THAT(history.ids, ElementsAre("1")) << text;
  }
}

TEST(TraceCsvTest, QuotesKeepBlanksDelimitersAndLineEnds) {
  const History history = HistoryIn(
      "op,id,bytes,name\n"
      "a,1,8, \" two,\"\" \" \n"
      "a,2,8,\"up\r\n\n# down\"\r\n"
      " \"a\",3,8,\t caf\xc3\xa9 \r"
      "a,4,8,\"\"\"\"");
  EXPECT_THAT(history.names, ElementsAre("", " two,\" ", "up\r\n\n# down",
                                         "caf\xc3\xa9", "\""));
}

TEST(TraceCsvTest, ALastRowCutInsideItsQuotesIsLeftOut) {
  const Contents contents = MustRead("op,id,bytes,name\na,1,8,\na,2,8,\"x, y");
  EXPECT_EQ(Events(contents.histories.at(0)), "a0:8");
  EXPECT_THAT(contents.notes, ElementsAre(HasSubstr("cut: line 3")));
}

TEST(TraceCsvTest, BadRowsGetFileLineAndCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"f,9,", "id \"9\" is unknown"},
      {"a,1,8", "id \"1\" is already live"},
      {"a,2,-8", "bytes \"-8\" is a negative size"},
      {"a,2,", "missing size"},
      {"a,,8", "missing id"},
      {"a,2,1.2E+09", "bytes \"1.2E+09\" has lost digits"},
      {"a,1.4E+14,8", "id \"1.4E+14\" has lost digits"},
      {"a,2,4.096", "bytes \"4.096\" is not a whole number"},
      {"a,2,\x1b[2J", "bytes \"\\x1b[2J\" is not a whole number"},
      {"a,2,99999999999999999999",
       "bytes \"99999999999999999999\" is too large"},
      {"a,2,9223372036854775807", "inconsistent history"},
      {"a,2,8,24", "alignment \"24\" is not a power of two"},
      {"a,2,1,024,8", "the row has more cells"},
      {"a,\"2,8\nf,1,", "a quote opens here"},
      {"a,2\"x,8", "a quote is out of place"},
      {"a,2\"x\",8", "a quote is out of place"},
      {"a,\"2\"x,8", "a quote is out of place"},
      {"a,\"2\" \"3\",8", "a quote is out of place"},
      {"x,2,8", "op \"x\" is none of"},
  };
  for (const auto& [row, cause] : cases) {
    EXPECT_THAT(Refusal(absl::StrCat("op,id,bytes,alignment\na,1,8\n", row)),
                HasSubstr(absl::StrCat("in:3: ", cause)));
  }
  EXPECT_THAT(Refusal("title\nop,id,size\n"),
              HasSubstr("in:2: missing column \"bytes\""));
  EXPECT_THAT(Refusal("op,id,bytes,ID\n"), HasSubstr("two columns"));
  EXPECT_THAT(Refusal("op;id;bytes\na;1;4.000\n"),
              HasSubstr("could mean 4 or 4000"));
}

TEST(TraceCsvTest, SaysWhenItIsEmptyOrItsLastRowIsUnfinished) {
  EXPECT_THAT(MustRead("op,id,bytes\n").notes,
              ElementsAre(HasSubstr("no allocations")));
  EXPECT_THAT(MustRead("op,id,bytes,step,name\na,1,40").notes,
              ElementsAre(HasSubstr("may be cut")));
}

TEST(TraceCsvTest, OlderBuffersComeFirstWhereverTheyAreListed) {
  const History history = HistoryIn("op,id,bytes\na,x,1\nb,y,2\nf,x\nf,y\n");
  EXPECT_EQ(Events(history), "b0:2 a1:1 f1 f0");
  EXPECT_THAT(history.ids, ElementsAre("y", "x"));
}

TEST(TraceCsvTest, AnyNameComesBackAndNoneIsAFormula) {
  History history;
  history.names = {"",  "=1+1", "+a",   "-a",    "@a",     "\t=a", "'=a",
                   "'", " =a ", "a\rb", "a\r\n", "a\n#b,", "NaN",  "\xff"};
  for (uint32_t i = 0; i < history.names.size(); ++i) {
    history.buffers.push_back({.bytes = 1, .name = i});
    history.events.push_back({.buffer = i});
  }
  const std::string path = ScratchPath("names.csv.gz");
  ASSERT_TRUE(WriteTraceCsv(history, path).ok());
  EXPECT_THAT(BytesOf(path), HasSubstr(",'=1+1\na,3,1,,'+a\na,4,1,,'-a\n"));
  EXPECT_EQ(HistoryIn(BytesOf(path)).names, history.names);
}

TEST(LifetimeCsvTest, UpperIsExclusiveAndEndIsInclusive) {
  EXPECT_EQ(Events(HistoryIn("id,lower,upper,size\nb,3,9,2\na,0,3,1\n")),
            "a0:1 f0 a1:2 f1");
  EXPECT_EQ(Events(HistoryIn("id,start,end,size\nb,3,9,2\na,0,3,1\n")),
            "a0:1 a1:2 f0 f1");
  EXPECT_EQ(Events(HistoryIn("id,lower,upper,size\na,3,9,1\nb,3,3,2\n")),
            "a0:2 f0 a1:1 f1");
}

TEST(LifetimeCsvTest, AnIdMayBeginLikeAComment) {
  EXPECT_THAT(HistoryIn("id,lower,upper,size\n#note\n#1,0,1,8\n").ids,
              ElementsAre("#1"));
}

TEST(LifetimeCsvTest, RefusesBadRows) {
  EXPECT_THAT(Refusal("id,lower,upper,size\na,0,1,2\nb,0,1,3\nTotal,0,2,5\n"),
              HasSubstr("in:4: id \"Total\" is the sum"));
  EXPECT_THAT(Refusal("id,lower,upper,size\na,5,4,1\n"),
              HasSubstr("in:2: upper \"4\" lies before"));
  EXPECT_THAT(Refusal("id,lower,upper,size\na,1,4,1\na,1,4,1\n"),
              HasSubstr("in:3: id \"a\" is used by an earlier row"));
  EXPECT_THAT(Refusal("id,lower,size\n"),
              HasSubstr("missing column \"upper\""));
}

TEST(LifetimeCsvTest, ReadsAndWritesVersion1) {
  const std::string path = ScratchPath("lifetimes.csv");
  ASSERT_TRUE(WriteLifetimeCsv(HistoryIn(Sample("v1.trace.csv")), path).ok());
  EXPECT_EQ(BytesOf(path), Sample("v1.lifetimes.csv"));
  EXPECT_EQ(Events(HistoryIn(Sample("v1.lifetimes.csv"))),
            "a0:4096 a1:1000 a2:0 f1 a3:300 f0 f2 f3");
}

}  // namespace
}  // namespace bfc
