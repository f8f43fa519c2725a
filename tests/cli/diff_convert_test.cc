// diff and convert, and the page about running out of memory, through the built
// command.
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "tests/cli/run_bfc.h"

namespace bfc {
namespace {

using ::nlohmann::json;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr const char* kSeveral =
    " \"$DATA\"/tests/data/logs/tf219_several_failures.log.gz ";
constexpr const char* kRounded = " \"$DATA\"/examples/logs/pytorch.log ";

constexpr const char* kTrace =
    "op,id,bytes,step,name\n"
    "b,old,4096,,weights\n"
    "a,1,1000,1,\"=cmd|' /c calc'!A1\"\n"
    "a,2,300,1,\"say \"\"hi\"\"\"\n"
    "f,1,,2,\n"
    "a,3,50,2,\n";

class DiffConvertTest : public testing::Test, protected Workspace {
 protected:
  DiffConvertTest() {
    Write("t.csv", kTrace);
    Write("a.pbtxt", R"(
      chunk { address: 4096 size: 1024 in_use: true op_name: "weights" }
      chunk { address: 5120 size: 512 in_use: true op_name: "scratch" }
      chunk { address: 5632 size: 256 in_use: true op_name: "cache" }
      chunk { address: 5888 size: 2048 })");
    Write("b.pbtxt", R"(
      chunk { address: 4096 size: 1024 in_use: true op_name: "weights" }
      chunk { address: 5120 size: 512 in_use: true op_name: "cache" }
      chunk { address: 5632 size: 256 in_use: true op_name: "cache" }
      chunk { address: 5888 size: 2048 in_use: true op_name: "cache" })");
  }

  Ran Shell(const std::string& line) const { return Workspace::Run(line); }

  json Ask(const std::string& line) const {
    const Ran ran = Shell(line + " --json");
    EXPECT_EQ(ran.status, 0) << line << "\n" << ran.err;
    return json::parse(ran.out);
  }

  std::string Refusal(const std::string& line) const {
    const Ran ran = Shell(line);
    EXPECT_EQ(ran.status, 2) << line;
    EXPECT_EQ(ran.out, "") << line;
    return ran.err;
  }

  std::vector<std::string> Samples() const {
    return absl::StrSplit(
        Shell("ls \"$DATA\"/tests/data/*/* \"$DATA\"/examples/logs/*").out,
        '\n', absl::SkipEmpty());
  }
};

TEST_F(DiffConvertTest, DiffSaysWhatGrewShrankAndStayed) {
  const json diff = Ask("bfc diff a.pbtxt b.pbtxt");
  EXPECT_EQ(diff["growth_bytes"], 2048);
  EXPECT_EQ(diff["gate_failed"], nullptr);
  EXPECT_EQ(diff["by_operator"], json::parse(R"([
    {"op_name": "cache", "growth_bytes": 2560, "count_before": 1,
     "count_after": 3, "bytes_before": 256, "bytes_after": 2816,
     "bytes_stayed": 256},
    {"op_name": "scratch", "growth_bytes": -512, "count_before": 1,
     "count_after": 0, "bytes_before": 512, "bytes_after": 0,
     "bytes_stayed": 0}])"));
  ASSERT_EQ(diff["by_size"].size(), 1);
  EXPECT_EQ(diff["by_size"][0]["size"], 2048);
  // The 512 bytes are in the same place, but are another operator's now.
  EXPECT_EQ(diff["stayed"]["count"], 2);
  EXPECT_EQ(diff["stayed"]["bytes"], 1280);
  EXPECT_EQ(diff["stayed"]["largest"][0]["op_name"], "weights");

  EXPECT_THAT(Shell("bfc diff b.pbtxt a.pbtxt").out,
              AllOf(StartsWith("The memory in use shrank by 2.00 KiB."),
                    HasSubstr("-2.50 KiB"), HasSubstr("2 chunks (1.25 KiB)")));
}

TEST_F(DiffConvertTest, TheGateFailsOnlyAboveItsSize) {
  EXPECT_EQ(Shell("bfc diff a.pbtxt b.pbtxt --fail-on-growth 2K").status, 0);
  EXPECT_EQ(Shell("bfc diff b.pbtxt a.pbtxt --fail-on-growth 0").status, 0);
  const Ran ran =
      Shell("bfc diff a.pbtxt b.pbtxt --fail-on-growth 2047 --json");
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(json::parse(ran.out)["gate_failed"], true);
}

TEST_F(DiffConvertTest, RoundedFiguresGiveNoExactGrowthAndMayNotDecideAGate) {
  const std::string both = absl::StrCat("bfc diff", kRounded, kRounded);
  const json diff = Ask(both + "--report 1 --report-b 2");
  EXPECT_EQ(diff["growth_bytes"], nullptr);
  EXPECT_EQ(diff["by_size"], nullptr);
  EXPECT_EQ(Shell(both + "--report-b 2 --fail-on-growth 1G").status, 1);
  EXPECT_THAT(Refusal(both + "--report 1 --fail-on-growth 1M"),
              HasSubstr("cannot be decided"));
}

TEST_F(DiffConvertTest, ReportPicksFromTheFileThatHoldsSeveral) {
  EXPECT_EQ(Ask(absl::StrCat("bfc diff a.pbtxt", kSeveral,
                             "--report 3"))["after"]["bytes_in_use"],
            4248320);
  EXPECT_EQ(Ask(absl::StrCat("bfc diff", kSeveral,
                             "a.pbtxt --report 3"))["before"]["bytes_in_use"],
            4248320);
  EXPECT_THAT(Refusal("bfc diff a.pbtxt b.pbtxt --report 2"),
              HasSubstr("holds 1 report"));
  EXPECT_THAT(Refusal("bfc diff a.pbtxt t.csv"), HasSubstr("no memory state"));
}

TEST_F(DiffConvertTest, EveryStateKeepsItsWholeReport) {
  int states = 0;
  for (const std::string& sample : Samples()) {
    const json answer = Ask("bfc analyze " + sample);
    for (json report : answer["reports"]) {
      const char* formats[] = {"out.pb", "out.pbtxt", "out.json.gz"};
      const std::string out = formats[states++ % 3];
      Ask(absl::StrCat("bfc convert ", sample, " -o ", out, " --report ",
                       report["report"].dump()));
      const json converted = Ask("bfc analyze " + out)["reports"][0];
      report["file"] = out;
      report["report"] = 1;
      EXPECT_EQ(converted, report) << sample;
    }
  }
  EXPECT_GT(states, 20);
}

TEST_F(DiffConvertTest, EveryHistoryKeepsItsFigures) {
  int histories = 0;
  for (const std::string& sample : Samples()) {
    const json answer = Ask("bfc analyze " + sample);
    for (const json& trace : answer["traces"]) {
      ++histories;
      const json& name = trace["allocator_name"];
      const std::string convert =
          absl::StrCat("bfc convert ", sample,
                       name.is_null() ? "" : " --allocator " + name.dump());
      const auto through = [&](const char* flags) {
        Ask(absl::StrCat(convert, " -o out", flags));
        return Ask("bfc analyze out")["traces"][0];
      };
      const json csv = through(" --to csv");
      for (const char* key :
           {"allocations", "frees", "peak_live_bytes", "live_at_start_bytes",
            "peak_total_bytes", "lower_bound", "holders_by_operator"}) {
        EXPECT_EQ(csv[key], trace[key]) << sample << " " << key;
      }
      if (trace["frees"].is_null()) continue;
      EXPECT_EQ(through(" --to minimalloc")["peak_total_bytes"],
                trace["peak_total_bytes"])
          << sample;
      EXPECT_EQ(through(" --to chrome")["peak_live_bytes"],
                trace["peak_live_bytes"])
          << sample;
    }
  }
  EXPECT_GT(histories, 8);
}

TEST_F(DiffConvertTest, AFormulaStaysTextAndComesBack) {
  EXPECT_EQ(Ask("bfc convert t.csv -o out.csv")["lost"], json::array());
  EXPECT_THAT(Read("out.csv"), HasSubstr("'=cmd"));
  EXPECT_EQ(Ask("bfc analyze out.csv")["traces"][0]["holders_by_operator"][1]
                                      ["op_name"],
            "=cmd|' /c calc'!A1");
}

TEST_F(DiffConvertTest, AChromeTraceHasASliceForEachBufferAndTheLiveBytes) {
  const Ran ran = Shell("bfc convert t.csv -o - --to Perfetto");
  const json trace = json::parse(ran.out);
  std::vector<int> live;
  std::vector<std::string> begun;
  int ended = 0;
  for (const json& event : trace["traceEvents"]) {
    if (event["ph"] == "C") live.push_back(event["args"]["bytes"]);
    if (event["ph"] == "b") begun.push_back(event["name"]);
    ended += event["ph"] == "e";
  }
  EXPECT_EQ(live, (std::vector{4096, 5096, 5396, 4396, 4446}));
  EXPECT_THAT(begun, Contains("say \"hi\""));
  EXPECT_EQ(begun.size(), 4);
  EXPECT_EQ(ended, 4);
}

TEST_F(DiffConvertTest, ConvertSaysWhatIsLost) {
  EXPECT_THAT(Shell("bfc convert t.csv -o m.csv --to minimalloc").out,
              AllOf(HasSubstr("It cannot hold:"), HasSubstr("operator names"),
                    HasSubstr("steps"), HasSubstr("alive at the start")));
}

TEST_F(DiffConvertTest, ConvertRefusesWithoutWriting) {
  EXPECT_THAT(Refusal("ln -s t.csv link.csv && bfc convert t.csv -o link.csv"),
              HasSubstr("is also the input"));
  EXPECT_EQ(Read("t.csv"), kTrace);
  EXPECT_THAT(Refusal("bfc convert t.csv -o x.json"), HasSubstr("--to chrome"));
  EXPECT_THAT(Refusal("bfc convert a.pbtxt -o x.csv"), HasSubstr("no history"));
  EXPECT_THAT(Refusal("bfc convert t.csv -o x.csv --to xml"),
              HasSubstr("minimalloc"));
  EXPECT_THAT(Refusal("bfc convert t.csv -o - --json"),
              HasSubstr("standard output"));
  EXPECT_FALSE(Has("x.json") || Has("x.csv"));
}

// In a console block, "$ " starts a command, and "..." stands for lines left
// out.
TEST_F(DiffConvertTest, AFileAnswersInAFolderAsItDoesAlone) {
  Shell(
      "mkdir job && cp t.csv a.pbtxt \"$DATA\"/examples/logs/*.log* job && "
      "(cat t.csv; echo x,,64,3,) > job/died.csv");
  const json together = Ask("bfc analyze job");
  for (const char* list : {"reports", "traces"}) {
    for (const json& entry : together[list]) {
      const json alone =
          Ask(absl::StrCat("bfc analyze ", entry["file"].get<std::string>()));
      EXPECT_THAT(alone[list].get<std::vector<json>>(), Contains(entry));
    }
  }
  EXPECT_EQ(together["reports"].size(), 6);
  EXPECT_EQ(together["reports"][0]["cause"], "held_outside");
  EXPECT_EQ(together["traces"][0]["file"], "job/died.csv");
}

TEST_F(DiffConvertTest, TheOutOfMemoryPageQuotesRealOutput) {
  const std::string page = Shell("cat \"$DATA\"/docs/out-of-memory.md").out;
  int commands = 0;
  std::string output;
  for (const std::string_view line : absl::StrSplit(page, '\n')) {
    if (line.starts_with("$ ")) {
      ++commands;
      output = Shell(absl::StrCat("cd \"$DATA\" && ", line.substr(2))).out;
    } else if (line.starts_with("```")) {
      output.clear();
    } else if (!output.empty() && line != "...") {
      EXPECT_THAT(output, HasSubstr(absl::StrCat(line, "\n")));
    }
  }
  EXPECT_GE(commands, 3);
}

}  // namespace
}  // namespace bfc
