// Failed requests in a history, and what a snapshot says of its own allocator.
#include <string>

#include "absl/strings/str_cat.h"
#include "dump/formats/trace_csv.h"
#include "dump/model/history.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/formats/reading.h"

namespace bfc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr char kHeader[] = "op,id,bytes,step,name\n";

History TraceOf(const std::string& rows) {
  return MustRead(kHeader + rows).histories.at(0);
}

TEST(FailuresTest, AJobDiedOfAFailureThatNoAllocationFollows) {
  History history = TraceOf("a,1,10,1,\nx,,99,2,conv\nf,1,,2,\nb,2,5,,\n");
  EXPECT_TRUE(history.died);
  EXPECT_TRUE(history.lower_bound());
  EXPECT_EQ(Events(history), "b0:5 a1:10 f1");
  ASSERT_EQ(history.failures.size(), 1);
  EXPECT_EQ(history.failures[0].step, 2);
  EXPECT_EQ(history.names[history.failures[0].request.name], "conv");

  MakeFatalRequest(history);
  MakeFatalRequest(history);
  EXPECT_EQ(Events(history), "b0:5 a1:10 a2:99 f1");
  EXPECT_EQ(history.fatal_event, 2);
  EXPECT_EQ(TotalsOf(history).peak, 109);
}

TEST(FailuresTest, AFailureThatTheJobSurvivedIsNotMade) {
  History history = TraceOf("X,,99,,\na,1,10,,\n");
  EXPECT_EQ(history.failures.size(), 1);
  EXPECT_FALSE(history.lower_bound());
  MakeFatalRequest(history);
  EXPECT_EQ(Events(history), "a0:10");
}

TEST(FailuresTest, TheFirstRequestMayFail) {
  EXPECT_TRUE(TraceOf("x,,99,,\n").died);
  EXPECT_THAT(Refusal(absl::StrCat(kHeader, "x,,,,\n")),
              HasSubstr("missing size"));
}

TEST(FailuresTest, ATraceIsWrittenAsItWasRead) {
  const std::string text =
      "op,id,bytes,step,name,stream,lacks\n"
      "x,,7,1,probe,0,earlier events\na,1,10,1,,0,\nx,,99,2,conv,1,\n"
      "f,1,,2,,0,\n";
  History history = MustRead(text).histories.at(0);
  EXPECT_TRUE(history.cut);
  MakeFatalRequest(history);
  const std::string path = ScratchPath("failures.csv");
  ASSERT_TRUE(WriteTraceCsv(history, path).ok());
  EXPECT_EQ(BytesOf(path), text);
}

TEST(FailuresTest, ALastRowThatIsCutShortIsLeftOut) {
  for (const char* row : {"a", "a,", "a,2", "a,2,", "f", "f,", "f,1", "x,"}) {
    const Contents contents =
        MustRead(absl::StrCat(kHeader, "a,17,10,,\n", row));
    EXPECT_EQ(Events(contents.histories.at(0)), "a0:10") << row;
    EXPECT_THAT(contents.notes, ElementsAre(HasSubstr("may be cut")));
  }
  EXPECT_THAT(Refusal(absl::StrCat(kHeader, "f,1,,,")), HasSubstr("unknown"));
}

TEST(FailuresTest, AProfileHasItsFailuresAndKnowsThatItIsCut) {
  const auto event = [](const char* name, int time, int bytes) {
    return absl::StrCat(
        R"({"ph":"i","name":")", name, R"(","ts":)", time,
        R"(,"args":{"Device Type":1,"Device Id":0,"Addr":)", time,
        R"(,"Bytes":)", bytes,
        R"(,"Total Allocated":512,"Total Reserved":1073741824}})");
  };
  const History history =
      MustRead(absl::StrCat(R"({"traceEvents":[)",
                            event("[OutOfMemory]", 3, 99), ",",
                            event("[memory]", 1, 512), "]}"))
          .histories.at(0);
  EXPECT_TRUE(history.died);
  EXPECT_TRUE(history.cut);
  EXPECT_EQ(history.failures.at(0).events, 1);
  EXPECT_EQ(history.failures.at(0).request.bytes, 99);
}

}  // namespace
}  // namespace bfc
