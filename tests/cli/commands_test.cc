// analyze, replay and fit, through the built command.
#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "tests/cli/run_bfc.h"

namespace bfc {
namespace {

using ::nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr const char* kExample =
    " \"$DATA\"/examples/tf_keras_transformer_varlen.csv.gz ";

// In 4 KiB, buffer 5 finds 2 KiB free on the two sides of buffer 2.
constexpr const char* kFragmenting =
    "op,id,bytes,step,name\n"
    "a,1,1024,1,left\n"
    "a,2,256,2,wedge\n"
    "a,3,1024,2,right\n"
    "a,4,1700,2,weights\n"
    "f,1,,3,\n"
    "f,3,,3,\n"
    "a,5,1500,3,big\n";

class CommandsTest : public testing::Test, protected Workspace {
 protected:
  CommandsTest() { Write("t.csv", kFragmenting); }

  json Ask(const std::string& line) {
    const Ran ran = Workspace::Run(line + " --json");
    EXPECT_EQ(ran.status, 0) << ran.err;
    return json::parse(ran.out);
  }

  // With its lines joined, so that wrapping does not matter.
  std::string Text(const std::string& line) {
    const Ran ran = Workspace::Run(line);
    EXPECT_EQ(ran.status, 0) << ran.err;
    EXPECT_EQ(ran.err, "");
    return absl::StrReplaceAll(ran.out,
                               {{"\n    ", " "}, {"\n  ", " "}, {"\n", " "}});
  }

  std::string Refusal(const std::string& line) {
    const Ran ran = Workspace::Run(line);
    EXPECT_EQ(ran.status, 2) << line;
    EXPECT_EQ(ran.out, "") << line;
    return ran.err;
  }
};

TEST_F(CommandsTest, HelpAndVersionAnswer) {
  EXPECT_THAT(Text("bfc --help"),
              AllOf(HasSubstr("analyze"), HasSubstr("fit")));
  EXPECT_THAT(Text("bfc replay --help"), HasSubstr("--fail-on-oom"));
  EXPECT_THAT(Text("bfc --version"), StartsWith("bfc 0."));
}

TEST_F(CommandsTest, BadUsageNamesTheCause) {
  EXPECT_THAT(Refusal("bfc"), HasSubstr("analyze"));
  EXPECT_THAT(Refusal("bfc replay"), HasSubstr("TRACE"));
  EXPECT_THAT(Refusal("bfc replay t.csv --limt 1G"), HasSubstr("--limt"));
  EXPECT_THAT(Refusal("bfc replay t.csv --policy best"), HasSubstr("compact"));
  EXPECT_THAT(Refusal("bfc replay t.csv --name a,limit=1"), HasSubstr("comma"));
  EXPECT_THAT(Refusal("bfc fit t.csv --policy tensorflow --growth paged"),
              HasSubstr("growth=paged"));
  EXPECT_THAT(Refusal("bfc fit t.csv --allocator gpu"), HasSubstr("\"gpu\""));
  EXPECT_THAT(Refusal("bfc analyze t.csv --request lots"), HasSubstr("lots"));
  EXPECT_THAT(Refusal("bfc analyze gone.log --json"), HasSubstr("gone.log"));
  EXPECT_THAT(Refusal("bfc analyze t.csv >/dev/full"), HasSubstr("write"));
}

TEST_F(CommandsTest, AMalformedTraceLeavesNoOutput) {
  Write("bad.csv", "op,id,bytes\na,1,8\nf,2,\n");
  EXPECT_THAT(Refusal("bfc replay bad.csv --dump d.pb --placements p.csv"),
              HasSubstr("bad.csv:3"));
  EXPECT_THAT(Refusal("bfc replay t.csv --dump no/d.pb --placements p.csv"),
              HasSubstr("no/d.pb"));
  EXPECT_FALSE(Has("d.pb") || Has("p.csv"));
}

TEST_F(CommandsTest, NeverOverwritesAnInput) {
  Refusal("ln -s t.csv link && bfc replay t.csv --dump link");
  Refusal("bfc replay - --placements ./t.csv <t.csv");
  Refusal("bfc replay t.csv --dump x --placements ./x");
  EXPECT_EQ(Read("t.csv"), kFragmenting);
}

TEST_F(CommandsTest, UnderBazelRunPathsAreTheCallers) {
  Text(
      "mkdir bfc.runfiles && cd bfc.runfiles && "
      "BUILD_WORKING_DIRECTORY=\"$FOLDER\" bfc replay t.csv --dump d.pb");
  EXPECT_TRUE(Has("d.pb"));
}

TEST_F(CommandsTest, ReplayIgnoresTheEnvironmentAndReadsStandardInput) {
  const json answer = Ask("gzip <t.csv | BFC_CONF=limit=256 bfc replay -");
  EXPECT_EQ(answer["allocations"], 5);
  EXPECT_EQ(answer["frees"], 2);
  EXPECT_EQ(answer["failed_allocations"], 0);
  EXPECT_EQ(answer["peak_live_bytes"], 4004);
  EXPECT_EQ(answer["peak_in_use_bytes"], 4096);
  EXPECT_EQ(answer["peak_pool_bytes"], 2 << 20);
  EXPECT_EQ(answer["reports"], json::array());
}

TEST_F(CommandsTest, ReplayExplainsItsFailureAndGatesOnlyIfAsked) {
  const std::string line = "bfc replay t.csv --growth fixed --limit 4K";
  const json report = Ask(line + " --placements p.csv")["reports"].at(0);
  EXPECT_EQ(report["verdict"], "fragmentation");
  EXPECT_EQ(report["failed_request_bytes"], 1536);
  EXPECT_EQ(report["blockers"]["chunks"].at(0)["op_name"], "wedge");
  EXPECT_EQ(report["blockers"]["chunks"].at(0)["step_id"], 2);
  EXPECT_EQ(Read("p.csv"),
            "id,region,offset,chunk_bytes\n"
            "1,0,0,1024\n2,0,1024,256\n3,0,1280,1024\n4,0,2304,1792\n");
  EXPECT_THAT(Text(line), AllOf(StartsWith("Fragmentation: 2.00 KiB is free"),
                                HasSubstr("step 2  wedge"),
                                HasSubstr("id 5, step 3, big")));
  EXPECT_EQ(Workspace::Run(line + " --fail-on-oom").status, 1);
  EXPECT_EQ(Workspace::Run("bfc replay t.csv --fail-on-oom").status, 0);
}

TEST_F(CommandsTest, TheReadmesExampleFailsUnderTensorFlowsRulesOnly) {
  const std::string line = absl::StrCat("bfc replay", kExample, "--limit 1GiB");
  EXPECT_THAT(Text(line + " --policy tensorflow --dump oom.pb"),
              AllOf(StartsWith("Padding"), HasSubstr("to spare"),
                    HasSubstr("the whole history runs in the same limit")));
  EXPECT_EQ(Ask("bfc analyze oom.pb")["reports"][0]["verdict"], "padding");
  EXPECT_THAT(Text(line), StartsWith("The whole history ran"));
}

TEST_F(CommandsTest, APagedDumpGivesTheReplaysOwnReport) {
  for (const char* dump : {"d.pb", "d.pbtxt", "d.json"}) {
    json live = Ask(absl::StrCat("bfc replay", kExample, "--limit 930M --dump ",
                                 dump))["reports"][0];
    json read = Ask(absl::StrCat("bfc analyze ", dump))["reports"][0];
    EXPECT_EQ(live["verdict"], "fragmentation");
    for (const char* key : {"file", "advice", "ruled_out"})
      live[key] = read[key];
    EXPECT_EQ(live, read);
  }
}

TEST_F(CommandsTest, ARequestIsTriedOnADumpThatNamesNone) {
  Text("head -7 t.csv | bfc replay - --growth fixed --limit 4K --dump d.pb");
  EXPECT_THAT(Text("bfc analyze d.pb"), HasSubstr("--request"));
  const json report = Ask("bfc analyze d.pb --request 1000")["reports"][0];
  EXPECT_EQ(report["failed_request_bytes"], 1024);
  EXPECT_EQ(report["verdict"], "fits");
  EXPECT_THAT(Refusal("bfc fit d.pb"), HasSubstr("no history"));
  EXPECT_THAT(Refusal("bfc analyze d.pb --report 2"), HasSubstr("1 report"));
}

TEST_F(CommandsTest, PendingChunksAreCounted) {
  Write("s.csv", "op,id,bytes,stream\na,1,4096,7\na,2,256,8\nf,1,,7\n");
  Text("bfc replay s.csv --dump d.pb");
  EXPECT_EQ(Ask("bfc analyze d.pb")["reports"][0]["pending_bytes"], 4096);
  EXPECT_THAT(Text("bfc analyze d.pb"), HasSubstr("1 chunk waiting"));
}

TEST_F(CommandsTest, AFolderGivesARowPerRankWorstFirst) {
  Write("job/notes.txt", "lunch at noon\n");
  Text("bfc replay t.csv --growth fixed --limit 8K --dump job/rank0.pb");
  Text("bfc replay t.csv --growth fixed --limit 4K --dump job/rank1.pb");
  Text("bfc replay t.csv --growth fixed --limit 2K --dump job/rank2.pb");
  const json reports = Ask("bfc analyze job")["reports"];
  ASSERT_EQ(reports.size(), 3);
  EXPECT_EQ(reports[0]["file"], "job/rank2.pb");
  EXPECT_EQ(reports[1]["file"], "job/rank1.pb");
  const Ran ran = Workspace::Run("bfc analyze job");
  EXPECT_THAT(ran.out, StartsWith("3 reports, worst first"));
  EXPECT_THAT(ran.err, HasSubstr("skipped job/notes.txt"));
  EXPECT_THAT(Refusal("bfc analyze job/notes.txt"), HasSubstr("Looked for"));
  EXPECT_THAT(Refusal("rm job/*.pb; bfc analyze job"), HasSubstr("Looked for"));
}

TEST_F(CommandsTest, BuffersLiveAtTheStartAreKeptApartButPlaced) {
  Write("b.csv", "op,id,bytes\nb,1,4096\na,2,256\nf,1,\n");
  const json trace = Ask("bfc analyze b.csv")["traces"].at(0);
  EXPECT_EQ(trace["frees"], 0);
  EXPECT_EQ(trace["peak_live_bytes"], 256);
  EXPECT_EQ(trace["live_at_start_bytes"], 4096);
  EXPECT_EQ(Ask("bfc replay b.csv")["peak_live_bytes"], 4352);
  EXPECT_EQ(Ask("bfc fit b.csv --growth fixed")["fits"][0]["limit_bytes"],
            4352);
}

TEST_F(CommandsTest, EveryLimitThatFitPrintsRuns) {
  const json answer = Ask("bfc fit t.csv");
  EXPECT_EQ(answer["peak_live_bytes"], 4004);
  // PyTorch's rows follow; tests/policy checks those.
  json fits = answer["fits"];
  std::erase_if(fits.get_ref<json::array_t&>(),
                [](const json& fit) { return fit["policy"] == "pytorch"; });
  ASSERT_EQ(fits.size(), 5);
  const std::string text = Text("bfc fit t.csv");
  for (const json& fit : fits) {
    const auto limit = fit["limit_bytes"].get<uint64_t>();
    EXPECT_THAT(text, HasSubstr(absl::StrCat(" ", limit, " ")));
    Text(absl::StrCat("bfc replay t.csv --fail-on-oom --policy ",
                      fit["policy"].dump(), " --growth ", fit["growth"].dump(),
                      " --limit ", limit));
  }
  EXPECT_EQ(Ask("bfc fit t.csv --policy tensorflow")["fits"].size(), 2);
}

TEST_F(CommandsTest, FitComparesWithASnapshotsOwnPool) {
  const std::string snapshot =
      " \"$DATA\"/tests/data/formats/snapshot.protocol4.pickle";
  const json report = Ask("bfc analyze" + snapshot)["reports"].at(0);
  const std::string allocator =
      " --allocator " + report["allocator_name"].dump();
  EXPECT_EQ(Ask("bfc fit" + snapshot + allocator)["recorded_pool_bytes"],
            report["bytes_in_use"].get<uint64_t>() +
                report["free_bytes"].get<uint64_t>());
  EXPECT_EQ(Ask("bfc fit t.csv")["recorded_pool_bytes"], nullptr);
}

TEST_F(CommandsTest, RoundedFiguresStayRounded) {
  Write("torch.log",
        "CUDA out of memory. Tried to allocate 600.00 MiB (GPU 0; 8.00 GiB "
        "total capacity; 5.00 GiB already allocated; 300.00 MiB free; 7.00 GiB "
        "reserved in total by PyTorch)\n");
  const json report = Ask("bfc analyze torch.log")["reports"].at(0);
  EXPECT_EQ(report["verdict"], "fragmentation");
  EXPECT_EQ(report["bytes_in_use"], nullptr);
  EXPECT_EQ(report["chunks"], nullptr);
  EXPECT_THAT(Text("bfc analyze torch.log"),
              AllOf(StartsWith("Fragmentation: about 2.00 GiB is free"),
                    HasSubstr("expandable_segments")));
}

TEST_F(CommandsTest, NamesStayText) {
  // An escape, a C1 control, a right-to-left override, broken UTF-8, and "é".
  Write("n.csv",
        "op,id,bytes,name\n"
        "a,=1+1,256,\x1b[2J \xc2\x9b \xe2\x80\xae \xff \xc3\xa9\n"
        "a,2,256,\x1b[2J\n");
  for (const char* line :
       {"bfc analyze n.csv", "bfc replay n.csv --growth fixed --limit 256"}) {
    EXPECT_THAT(Text(line),
                AllOf(HasSubstr(R"(\x1b[2J \xc2\x9b \xe2\x80\xae \xff )"
                                "\xc3\xa9"),
                      Not(HasSubstr("\x1b"))));
    EXPECT_THAT(Ask(line).dump(), HasSubstr("\xef\xbf\xbd \xc3\xa9"));
  }
  EXPECT_THAT(Text("bfc replay n.csv --placements p.csv; cat p.csv"),
              HasSubstr("'=1+1"));
  EXPECT_THAT(Refusal("bfc analyze '\x1b[2J'"), Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace bfc
