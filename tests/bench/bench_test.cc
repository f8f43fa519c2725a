// What is played and what is reported. No test here depends on how fast.
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "dump/model/history.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "tests/cli/run_bfc.h"
#include "timing/player.h"
#include "timing/script.h"

namespace bfc::internal {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using Json = nlohmann::json;

TEST(ScriptTest, ReusesSlotsSkipsEmptyBuffersAndFreesLeftovers) {
  using enum Event::Kind;
  const Script script = ScriptOf({.buffers = {{100}, {0}, {200, 4096}, {50}},
                                  .events = {{kLiveAtStart, 0},
                                             {kAllocate, 1},
                                             {kAllocate, 2},
                                             {kFree, 0},
                                             {kFree, 1},
                                             {kAllocate, 3}}});
  EXPECT_THAT(script.loop,
              ElementsAre(FieldsAre(100, 0, 0), FieldsAre(200, 1, 12),
                          FieldsAre(0, 0, 0), FieldsAre(50, 0, 0),
                          FieldsAre(0, 1, 0), FieldsAre(0, 0, 0)));
  EXPECT_EQ(script.slots, 2);
  EXPECT_THAT(FindLivePeak(script), FieldsAre(300, 2));
}

TEST(QuantileTest, PicksByRank) {
  std::vector<double> values;
  for (int i = 2000; i > 0; --i) values.push_back(i);
  EXPECT_EQ(Quantile(values, kTailFraction), 1999);
  EXPECT_EQ(Quantile({9, 1, 5}, 0.5), 5);
}

class BenchTest : public ::testing::Test {
 protected:
  BenchTest() {
    // 3 MiB are live at the peak, and the hole is too small for the last
    // buffer.
    here_.Write("t.csv",
                "op,id,bytes\na,1,1048576\na,2,1048576\nf,1,\na,3,2097152\n");
    here_.Write("small.csv", "op,id,bytes\na,1,1000\nf,1,\n");
    here_.Run("cp $DATA/tests/bench/libsmall_peer.so $DATA/libbfc.so .");
  }

  Json Traces(const std::string& line) {
    const Ran ran = here_.Run(line + " --json");
    EXPECT_EQ(ran.status, 0) << ran.err;
    return Json::parse(ran.out).at("traces");
  }

  Workspace here_;
};

TEST_F(BenchTest, MeasuresEveryConfigurationAndMalloc) {
  const Json trace = Traces("BFC_CONF=limit=1K bfc bench t.csv").at(0);
  EXPECT_EQ(trace["operations"], 6);
  EXPECT_EQ(trace["peak_live_bytes"], 3 << 20);
  std::vector<std::tuple<Json, Json, Json>> rows;
  for (const Json& row : trace["results"]) {
    EXPECT_GT(row["median_ns"].get<double>(), 0) << row;
    EXPECT_TRUE(row["p999_ns"].is_number()) << row;
    EXPECT_GE(row["peak_pool_bytes"].get<uint64_t>(), 3 << 20) << row;
    rows.emplace_back(row["allocator"], row["policy"], row["growth"]);
  }
  EXPECT_THAT(rows, ElementsAre(FieldsAre("bfc", "compact", "paged"),
                                FieldsAre("bfc", "compact", "fixed"),
                                FieldsAre("bfc", "compact", "regions"),
                                FieldsAre("bfc", "tensorflow", "fixed"),
                                FieldsAre("bfc", "tensorflow", "regions"),
                                FieldsAre("bfc", "pytorch", "regions"),
                                FieldsAre("bfc", "pytorch", "paged"),
                                FieldsAre("malloc", Json(), Json())));
  EXPECT_EQ(trace["results"][0]["peak_pool_bytes"], 4 << 20);
  EXPECT_EQ(trace["results"][1]["peak_pool_bytes"], 4 << 20);
}

TEST_F(BenchTest, PeersNeedNoStatisticsAndMayFail) {
  const Json traces = Traces(
      "bfc bench --peer libsmall_peer.so small.csv t.csv --peer ./libbfc.so");
  const Json& finished = traces.at(0)["results"].at(8);
  EXPECT_EQ(finished["allocator"], "libsmall_peer.so");
  EXPECT_TRUE(finished["median_ns"].is_number());
  EXPECT_TRUE(finished["peak_pool_bytes"].is_null());
  const Json& results = traces.at(1)["results"];
  EXPECT_TRUE(results.at(8)["median_ns"].is_null());
  EXPECT_EQ(results.at(8)["error"], "could not allocate 2.00 MiB");
  EXPECT_EQ(results.at(9)["peak_pool_bytes"], 4 << 20);
}

TEST_F(BenchTest, TextIsATableThatNamesFailures) {
  EXPECT_THAT(
      here_.Run("bfc bench t.csv --peer libsmall_peer.so").out,
      AllOf(HasSubstr("t.csv: 6 operations, 3.00 MiB live"),
            ContainsRegex(
                "bfc +compact +paged +[0-9.]+ +[0-9,]+ +4.00 MiB +1.333x"),
            HasSubstr("libsmall_peer.so: could not allocate 2.00 MiB")));
}

TEST_F(BenchTest, BadInputIsNamed) {
  here_.Write("empty.csv", "op,id,bytes\na,1,0\n");
  for (const auto& [arguments, message] :
       {std::tuple("t.csv --peer missing.so", "missing.so"),
        std::tuple("t.csv --peer t.csv", "t.csv"),
        std::tuple("t.csv --peer libm.so.6", "must export bfc_create"),
        std::tuple("t.csv empty.csv", "empty.csv: there is no allocation")}) {
    const Ran ran = here_.Run(std::string("bfc bench --json ") + arguments);
    EXPECT_EQ(ran.status, 2) << arguments;
    EXPECT_EQ(ran.out, "");
    EXPECT_THAT(ran.err, HasSubstr(message));
  }
}

TEST_F(BenchTest, RaceWorkerBringsTwoThreadsToTheirPeakTogether) {
  here_.Write(
      "commands",
      "load\ttrace\tt.csv\n"
      "start\t2\tbacking=simulated,page_size=4K,limit=6M\nin-step\n"
      "start\t2\tbacking=simulated,page_size=4K,limit=6140K\nin-step\n");
  EXPECT_THAT(
      here_.Run("$DATA/benchmarks/race_worker libbfc.so <commands").out,
      testing::Eq("6 3145728\n\n\n\nerror could not allocate 2.00 MiB\n"));
}

TEST_F(BenchTest, RaceWorkerShapesTheScriptForEachWay) {
  here_.Write("odd.csv", "op,id,bytes\na,1,256\na,2,256\nf,1,\nf,2,\n");
  const auto answers = [&](const std::string& commands) {
    here_.Write(
        "commands",
        "load\ttrace\todd.csv\nsave\tsteps\nload\tsaved\tsteps\n" + commands);
    return here_.Run("$DATA/benchmarks/race_worker libbfc.so <commands").out;
  };
  // One page holds both buffers, but only one that is aligned to a page.
  const std::string start =
      "start\t2\tbacking=simulated,page_size=4K,limit=4K\t";
  for (const std::string way : {"plain", "stream", "named", "two"}) {
    EXPECT_THAT(answers(start + way + "\nturns\t0\nrecord\t0\n"),
                testing::MatchesRegex("4 512\n\n4 512\n\n([0-9.e+]+\n){2}"))
        << way;
  }
  EXPECT_THAT(answers(start + "aligned\nround\t0\n"),
              HasSubstr("error could not allocate 256"));
  EXPECT_THAT(answers(start + "sideways\n"), HasSubstr("error no way"));
}

}  // namespace
}  // namespace bfc::internal
