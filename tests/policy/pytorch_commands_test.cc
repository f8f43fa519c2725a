// replay, fit and analyze under policy=pytorch, against what PyTorch itself
// did. tests/data/pytorch/README.md says what that was.
#include <cstdint>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "allocator/base/pytorch_conf.h"
#include "dump/formats/read.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "tests/cli/run_bfc.h"

namespace bfc {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr uint64_t kGiB = uint64_t{1} << 30;

TEST(PyTorchPeaksTest, EveryTraceReachesThePeaksThatPyTorchDid) {
  std::ifstream table("tests/data/pytorch/peaks.csv");
  std::map<std::string, History> traces;
  std::string line;
  std::getline(table, line);
  int rows = 0;
  for (; std::getline(table, line); ++rows) {
    const std::vector<std::string> parts = absl::StrSplit(line, '"');
    const std::string name = parts[0].substr(0, parts[0].size() - 1);
    if (!traces.contains(name)) {
      const char* folder = name.starts_with("tf_keras_transformer")
                               ? "examples/"
                               : "benchmarks/traces/";
      traces[name] = ReadFile(folder + name).value().histories.at(0);
    }
    Options options = OptionsOf(ParsePyTorchConf(parts[1]).value());
    options.limit = std::stoull(parts[2].substr(1));
    const Stats stats = ReplayForStats(traces[name], options).value();
    EXPECT_EQ(absl::StrCat(",", *options.limit, ",", stats.allocations, ",",
                           stats.peak_bytes_in_use, ",", stats.peak_pool_bytes),
              absl::StripAsciiWhitespace(parts[2]))
        << line;
  }
  EXPECT_EQ(rows, 135);
}

class PyTorchCommandsTest : public testing::Test, protected Workspace {
 protected:
  static std::string On(const std::string& command, const std::string& job,
                        const std::string& flags = "") {
    return absl::StrCat("bfc ", command, " \"$DATA\"/tests/data/pytorch/", job,
                        ".pickle.gz ", flags);
  }

  json Ask(const std::string& line) {
    const Ran ran = Workspace::Run(line + " --json");
    EXPECT_EQ(ran.status, 0) << ran.err;
    return json::parse(ran.out);
  }

  // On one line.
  std::string Say(const std::string& line) {
    const Ran ran = Workspace::Run(line + " 2>&1 | tr -s ' \\n' ' '");
    return ran.out;
  }
};

TEST_F(PyTorchCommandsTest, ASnapshotLandsOnItsAddressesAndDiesOfItsRequest) {
  for (const char* job :
       {"streams", "graph", "fraction", "expand", "llama_36GiB"}) {
    const json replay = Ask(On("replay", job));
    const json analysis = Ask(On("analyze", job));
    EXPECT_EQ(replay["matched_addresses"], analysis["traces"][0]["allocations"])
        << job;
    EXPECT_EQ(replay["lower_bound"], true);
    for (const char* key : {"failed_request_bytes", "bytes_in_use",
                            "free_bytes", "largest_free_bytes"}) {
      EXPECT_EQ(replay["reports"].at(0)[key], analysis["reports"].at(0)[key])
          << job << " " << key;
    }
  }
  EXPECT_EQ(
      Ask(On("replay", "streams", "--policy compact"))["matched_addresses"],
      nullptr);
}

TEST_F(PyTorchCommandsTest,
       ACutHistoryBeginsWithItsSegmentsAndSaysThatItIsCut) {
  const json replay = Ask(On("replay", "llama_last_steps", "--policy pytorch"));
  EXPECT_EQ(replay["matched_addresses"], 3918);
  EXPECT_EQ(replay["lower_bound"], true);
  const std::string fit = On("fit", "llama_last_steps", "--growth paged");
  EXPECT_THAT(Say(fit), AllOf(HasSubstr("lower bound"), HasSubstr("is cut")));
  EXPECT_EQ(Ask(fit)["fits"].at(0)["card_bytes"], nullptr);
}

TEST_F(PyTorchCommandsTest, EitherSettingPassesTheRequestThatStockDiedOf) {
  const auto failures = [&](const std::string& conf) {
    return Ask(
        On("replay", "llama_36GiB",
           "--limit 36GiB --pytorch-conf " + conf))["failed_allocations"];
  };
  EXPECT_EQ(failures("expandable_segments:False"), 1);
  EXPECT_EQ(failures("expandable_segments:True"), 0);
  EXPECT_EQ(failures("max_split_size_mb:512"), 0);
}

TEST_F(PyTorchCommandsTest, FitNeverNamesTheCardThatTheJobDiedOn) {
  for (const uint64_t gib : {24, 32}) {
    const json answer = Ask(On("fit", absl::StrCat("llama_", gib, "GiB")));
    EXPECT_EQ(answer["lower_bound"], true);
    for (const json& fit : answer["fits"]) {
      EXPECT_GT(fit["card_bytes"].get<uint64_t>(), gib * kGiB) << fit;
    }
    EXPECT_GT(answer["fits"].at(0)["limit_bytes"].get<uint64_t>(), gib * kGiB);
  }
  EXPECT_EQ(
      Ask(On("replay", "llama_24GiB", "--limit 24GiB"))["failed_allocations"],
      1);
}

TEST_F(PyTorchCommandsTest, FitsRowsBeginWithTheJobsOwnAndCanBePasted) {
  const json fits = Ask(On("fit", "expand"))["fits"];
  ASSERT_EQ(fits.size(), 6);
  EXPECT_EQ(fits[0]["pytorch_conf"], "expandable_segments:True");
  EXPECT_EQ(fits[5]["policy"], "compact");
  EXPECT_EQ(fits[5]["pytorch_conf"], nullptr);
  for (size_t row = 0; row < 5; ++row) {
    const auto failures = [&](uint64_t less) {
      return Ask(On("replay", "expand",
                    absl::StrCat("--pytorch-conf ",
                                 fits[row]["pytorch_conf"].dump(), " --limit ",
                                 fits[row]["limit_bytes"].get<uint64_t>() -
                                     less)))["failed_allocations"];
    };
    EXPECT_EQ(failures(0), 0) << fits[row];
    EXPECT_EQ(failures(2 << 20), 1) << fits[row];
  }
  EXPECT_THAT(
      Say(On("fit", "expand")),
      AllOf(ContainsRegex("own settings.*expandable_segments:True [0-9].*"
                          "max_split_size_mb.*policy=compact"),
            Not(HasSubstr("tensorflow"))));
  EXPECT_THAT(Say(On("fit", "expand", "--all")), HasSubstr("tensorflow"));
}

TEST_F(PyTorchCommandsTest, FitLeavesBfcHeadroomOnAGpu) {
  const std::string flags = "--policy compact --growth paged ";
  const uint64_t limit =
      Ask(On("fit", "llama_last_steps", flags))["fits"].at(0)["limit_bytes"];
  const json tighter =
      Ask(On("replay", "llama_last_steps",
             absl::StrCat(flags, "--limit ", limit - limit / 102)));
  EXPECT_EQ(tighter["failed_allocations"], 0);
}

TEST_F(PyTorchCommandsTest, AnAlignmentOf512CostsPyTorchNothing) {
  Write("t.csv", "op,id,bytes,alignment\na,1,20971520,512\n");
  EXPECT_EQ(Ask("bfc replay t.csv --policy pytorch")["peak_pool_bytes"],
            20 << 20);
}

TEST_F(PyTorchCommandsTest, AnalyzeTriesItsAdvice) {
  EXPECT_THAT(Say(On("analyze", "llama_36GiB")),
              AllOf(ContainsRegex("expandable_segments:True.*this request "
                                  "passes, with [0-9.]+ .iB to spare"),
                    HasSubstr("max_split_size_mb:512")));
  // Without the option, `bfc run` would leave the GPU to PyTorch.
  EXPECT_THAT(Say(On("analyze", "llama_36GiB", "--full")),
              ContainsRegex("bfc run --conf backing=cuda [0-9.]+ GiB yes"));
  EXPECT_THAT(Say(On("fit", "llama_36GiB")),
              HasSubstr("bfc run --conf backing=cuda SCRIPT"));
  EXPECT_THAT(Say(On("analyze", "streams")), HasSubstr("this request passes"));
  EXPECT_THAT(Say(On("analyze", "llama_32GiB")),
              AllOf(HasSubstr("No setting is likely to help"),
                    ContainsRegex("What to try[^A-Z]*Use a smaller batch"),
                    ContainsRegex("about 3[.][0-9]+ GiB more")));
  for (const char* job : {"llama_24GiB", "graph"}) {
    EXPECT_THAT(Say(On("analyze", job)), HasSubstr("No setting helps")) << job;
  }
  // The cap is not in the file, so there is no limit to try a setting in.
  EXPECT_THAT(Say(On("analyze", "fraction")), Not(HasSubstr("eplayed")));
}

TEST_F(PyTorchCommandsTest, ATraceThatDiedIsALowerBoundAndOneThatWentOnIsNot) {
  const std::string steps =
      "op,id,bytes,step,name\n"
      "a,1,1024,1,logits\na,2,2048,1,loss\nf,1,,1,\nf,2,,1,\n"
      "x,,2048,2,logits\n";
  Write("died.csv", steps);
  const json died = Ask("bfc fit died.csv");
  EXPECT_EQ(died["lower_bound"], true);
  EXPECT_EQ(died["fits"][0]["card_bytes"], nullptr);
  EXPECT_THAT(Say("bfc fit died.csv"),
              HasSubstr("about 4.00 KiB more is likely"));
  EXPECT_EQ(Ask("bfc replay died.csv")["allocations"], 3);

  Write("went_on.csv", steps + "a,3,10,2,logits\n");
  const json went_on = Ask("bfc replay went_on.csv");
  EXPECT_EQ(went_on["lower_bound"], false);
  EXPECT_EQ(went_on["allocations"], 3);
  EXPECT_THAT(Say("bfc replay went_on.csv"),
              HasSubstr("went on after 1 failed request"));
}

TEST_F(PyTorchCommandsTest, APageComparesThePolicyWithOthers) {
  for (const char* flags :
       {"--policy pytorch --versus expandable_segments=true",
        "--pytorch-conf expandable_segments:True --versus policy=tensorflow"}) {
    const json page =
        Ask(On("view", "streams", absl::StrCat("-o page.html ", flags)));
    EXPECT_EQ(page["bytes"], Read("page.html").size());
  }
}

TEST_F(PyTorchCommandsTest, FlagsThatDisagreeAreRefused) {
  const std::pair<const char*, const char*> cases[] = {
      {"--pytorch-conf expandable:True", "\"expandable\""},
      {"--pytorch-conf '' --policy compact", "not compact"},
      {"--pytorch-conf expandable_segments:True --growth regions", "--growth"},
      {"--policy pytorch --growth fixed", "growth=fixed"},
  };
  for (const auto& [flags, cause] : cases) {
    for (const char* command : {"replay", "fit"}) {
      const Ran ran = Workspace::Run(On(command, "streams", flags));
      EXPECT_EQ(ran.status, 2);
      EXPECT_THAT(ran.err, HasSubstr(cause));
    }
  }
}

}  // namespace
}  // namespace bfc
