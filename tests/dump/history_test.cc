// What is computed from a history: its peak and leaks, replay and fit.
#include "dump/model/history.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "allocator/op_scope.h"
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/analysis/history_figures.h"
#include "dump/analysis/leaks.h"
#include "dump/formats/parts/input.h"
#include "dump/formats/trace_csv.h"
#include "dump/replay/fit.h"
#include "dump/replay/replay.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace bfc {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsEmpty;

constexpr uint64_t kMiB = 1 << 20;

History Parse(const std::string& rows) {
  Input input = Input::FromMemory(
      absl::StrCat("op,id,bytes,step,name,stream,alignment\n", rows));
  return ReadTraceCsv(input).value().histories.at(0);
}

const History& ResNet() {
  static const History history = [] {
    Input input =
        Input::Open("benchmarks/traces/pt_resnet50_adam.csv.gz").value();
    return ReadTraceCsv(input).value().histories.at(0);
  }();
  return history;
}

TEST(MeasureHistoryTest, KeepsOlderBuffersApartButCountsThemInThePeak) {
  const HistoryFigures explanation =
      MeasureHistory(Parse("b,1,1000,,weights,,\n"
                           "a,2,300,1,conv,,\n"
                           "a,3,200,2,conv,,\n"
                           "f,1,,2,,,\n"
                           "a,4,600,3,loss,,\n"
                           "f,2,,3,,,\n"));
  EXPECT_EQ(explanation.allocations, 3);
  EXPECT_EQ(explanation.frees, 1);
  EXPECT_EQ(explanation.peak_of_new_buffers, 1100);
  EXPECT_EQ(explanation.live_at_start_bytes, 1000);
  EXPECT_EQ(explanation.live_at_end_bytes, 800);
  EXPECT_THAT(explanation.peak, FieldsAre(1500, 3, 2));
  EXPECT_THAT(
      explanation.holders.by_operator,
      ElementsAre(FieldsAre("weights", 1, 1000), FieldsAre("conv", 2, 500)));
}

// Each step has a temporary, and operator "keep" adds `kept[step]` bytes.
History Keeping(const std::vector<int>& kept, bool tidies_up = false) {
  std::string rows;
  std::string frees;
  for (size_t step = 0; step < kept.size(); ++step) {
    absl::StrAppend(&rows, "a,t,999,", step, ",temporary,,\n");
    if (kept[step] != 0) {
      absl::StrAppend(&rows, "a,", step, ",", kept[step], ",", step,
                      ",keep,,\n");
      absl::StrAppend(&frees, "f,", step, ",,", kept.size() - 1, ",,,\n");
    }
    absl::StrAppend(&rows, "f,t,,", step, ",,,\n");
  }
  return Parse(tidies_up ? rows + frees : rows);
}

TEST(LeaksTest, FindsASteadyRiseEvenIfAllIsFreedAtExit) {
  const auto leak = ElementsAre(FieldsAre("keep", 0, 4, 8, 40, 8, ""));
  EXPECT_THAT(FindLeaks(Keeping({8, 8, 8, 8, 8, 8})), leak);
  EXPECT_THAT(FindLeaks(Keeping({8, 8, 8, 8, 8, 8}, /*tidies_up=*/true)), leak);
}

TEST(LeaksTest, FindsShortAndOccasionalLeaks) {
  EXPECT_EQ(FindLeaks(Keeping({8, 8, 8, 8})).size(), 1);
  EXPECT_EQ(FindLeaks(Keeping({8, 0, 0, 8, 0, 0, 8, 0, 0, 8, 0, 0})).size(), 1);
}

TEST(LeaksTest, FindsALeakThatBeginsLate) {
  std::vector<int> kept(100);
  std::fill(kept.begin() + 88, kept.end(), 8);
  EXPECT_THAT(FindLeaks(Keeping(kept)),
              ElementsAre(FieldsAre("keep", 87, 98, 0, 88, 8, "")));
}

TEST(LeaksTest, WarmingUpIsNoLeak) {
  EXPECT_THAT(FindLeaks(Keeping({8, 8, 8})), IsEmpty());
  EXPECT_THAT(FindLeaks(Keeping({8, 8, 8, 8, 8, 0, 0, 0, 0})), IsEmpty());
}

TEST(LeaksTest, IsQuietOnRealTrainingUntilALeakIsPlanted) {
  EXPECT_THAT(FindLeaks(ResNet()), IsEmpty());

  // Forget one free in each step, of an operator that has many buffers.
  History leaky = ResNet();
  int64_t step = 0;
  std::erase_if(leaky.events, [&](const Event& event) {
    return event.kind == Event::Kind::kFree &&
           leaky.names[leaky.buffers[event.buffer].name] ==
               "aten::convolution" &&
           std::exchange(step, event.step) != event.step;
  });
  const std::vector<Leak> leaks = FindLeaks(leaky);
  ASSERT_EQ(leaks.size(), 1);
  EXPECT_EQ(leaks[0].name, "aten::convolution");
}

Options Simulated(Growth growth, uint64_t limit,
                  Policy policy = Policy::kCompact) {
  return {.limit = limit,
          .backing = BackingKind::kSimulated,
          .policy = policy,
          .growth = growth};
}

// The address of each buffer.
std::vector<uint64_t> Addresses(const History& history,
                                const Options& options) {
  std::vector<uint64_t> addresses(history.buffers.size());
  const auto on_event = [&](const ReplayedEvent& event) {
    addresses[history.events[event.index].buffer] = event.address;
  };
  EXPECT_FALSE(Replay(history, options, {on_event}).value().failed_event);
  return addresses;
}

TEST(ReplayTest, PlacesEveryBufferWhereTensorFlowDid) {
  Input expected =
      Input::Open("tests/dump/pt_resnet50_adam.tensorflow_placements.csv.gz")
          .value();
  std::string rows = "id,region,offset,chunk_bytes\n";
  const auto on_event = [&rows](const ReplayedEvent& placed) {
    const Event& event = ResNet().events[placed.index];
    if (event.kind == Event::Kind::kFree) return;
    absl::StrAppend(&rows, ResNet().IdOf(event.buffer), ",", placed.region, ",",
                    placed.offset, ",", placed.chunk_bytes, "\n");
  };
  ASSERT_TRUE(
      Replay(ResNet(),
             Simulated(Growth::kRegions, 6216232704, Policy::kTensorFlow),
             {on_event})
          .ok());
  EXPECT_TRUE(rows == expected.TakeAll().value());
}

TEST(ReplayTest, StopsAtTheFirstFailureWithItsState) {
  const OpScope callers("caller", 5);
  const ReplayResult result = Replay(Parse("b,1,1024,,weights,,\n"
                                           "a,2,1024,3,conv,,\n"
                                           "a,3,0,3,empty,,\n"
                                           "f,1,,3,,,\n"
                                           "a,4,2048,4,loss,,\n"
                                           "a,5,256,4,later,,\n"),
                                     Simulated(Growth::kFixed, 3072))
                                  .value();
  EXPECT_EQ(result.failed_event, 4);
  EXPECT_EQ(result.stats.allocations, 3);
  EXPECT_EQ(result.stats.peak_requested_bytes, 2048);
  const State& state = result.state;
  EXPECT_EQ(Judge(FiguresOf(state)), Verdict::kFragmentation);
  EXPECT_EQ(state.failed_op_name, "loss");
  EXPECT_EQ(state.names[state.chunks.at(1).op_name], "conv");
  EXPECT_EQ(state.chunks.at(1).step_id, 3);
  EXPECT_EQ(CurrentOpLabel().op_name.text(), "caller");
}

TEST(ReplayTest, HonoursAlignmentOnHostMemoryToo) {
  const History history = Parse("a,1,256,0,,,\na,2,256,0,,,65536\n");
  Options options = Simulated(Growth::kPaged, kMiB);
  EXPECT_EQ(Addresses(history, options)[1] % 65536, 0);
  options.backing = BackingKind::kHost;
  EXPECT_EQ(Addresses(history, options)[1] % 65536, 0);
}

TEST(ReplayTest, AnotherStreamReusesMemoryOnlyInTheNextStep) {
  const std::vector<uint64_t> addresses =
      Addresses(Parse("a,1,4096,0,,7,\n"
                      "f,1,,0,,7,\n"
                      "a,2,4096,0,,8,\n"
                      "a,3,4096,0,,7,\n"
                      "f,3,,0,,7,\n"
                      "a,4,4096,1,,8,\n"),
                Simulated(Growth::kFixed, kMiB));
  EXPECT_NE(addresses[1], addresses[0]);
  EXPECT_EQ(addresses[2], addresses[0]);
  EXPECT_EQ(addresses[3], addresses[0]);
}

TEST(ReplayTest, WaitsForAStreamRatherThanFail) {
  const std::vector<uint64_t> addresses =
      Addresses(Parse("a,1,4096,0,,7,\nf,1,,0,,7,\na,2,4096,0,,8,\n"),
                Simulated(Growth::kFixed, 4096));
  EXPECT_EQ(addresses[1], addresses[0]);
}

TEST(ReplayTest, TheFinalStateShowsPendingChunks) {
  const State state =
      Replay(Parse("a,1,4096,0,,7,\na,2,4096,0,,8,\nf,1,,0,,7,\n"),
             Simulated(Growth::kFixed, kMiB))
          .value()
          .state;
  EXPECT_THAT(state.chunks, Contains(testing::Property(&Chunk::pending, true)));
}

History RandomHistory(std::mt19937& random, uint64_t largest) {
  std::string rows;
  std::vector<bool> live(12);
  for (int i = 0; i < 80; ++i) {
    const size_t id = random() % live.size();
    absl::StrAppend(&rows, live[id] ? "f," : "a,", id, ",",
                    live[id] ? "" : absl::StrCat(1 + random() % largest), ",",
                    i / 20, ",,,\n");
    live[id] = !live[id];
  }
  return Parse(rows);
}

bool Runs(const History& history, Options options, uint64_t limit) {
  options.limit = limit;
  return ReplayForStats(history, options).value().failed_allocations == 0;
}

TEST(FitTest, EqualsAnExhaustiveSearchWhereALargerLimitCanFail) {
  std::mt19937 random(4);
  int larger_limits_that_fail = 0;
  for (int i = 0; i < 60; ++i) {
    const History history = RandomHistory(random, 8192);
    const Options options = Simulated(
        Growth::kFixed, 0, i % 2 == 0 ? Policy::kCompact : Policy::kTensorFlow);
    uint64_t smallest = 256;
    while (!Runs(history, options, smallest)) smallest += 256;
    ASSERT_EQ(FindFit(history, options).value().limit_bytes, smallest);
    for (uint64_t more = 256; more < 8192; more += 256) {
      larger_limits_that_fail += !Runs(history, options, smallest + more);
    }
  }
  EXPECT_GT(larger_limits_that_fail, 0);
}

TEST(FitTest, EveryLimitRunsAndOneUnitLessDoesNot) {
  std::mt19937 random(5);
  // The peaks lie on both sides of 64 MiB, where the default page changes.
  for (int i = 0; i < 12; ++i) {
    const History history = RandomHistory(random, (7 + i) * kMiB);
    for (const Growth growth : {Growth::kPaged, Growth::kRegions}) {
      const Options options = Simulated(growth, 0);
      const Fit fit = FindFit(history, options).value();
      EXPECT_TRUE(Runs(history, options, fit.limit_bytes));
      EXPECT_FALSE(Runs(history, options, fit.limit_bytes - 256));
      EXPECT_EQ(fit.card_bytes, uint64_t{4} << 30);
    }
  }
}

TEST(FitTest, PagesMoveOnlyUnderATightLimit) {
  // Buffer 2 stands between the hole of buffer 1 and the larger buffer 3.
  const History history = Parse(
      "a,1,67108864,0,,,\na,2,2097152,0,,,\nf,1,,0,,,\na,3,134217728,1,,,\n");
  const Fit fit = FindFit(history, Simulated(Growth::kPaged, 0)).value();
  EXPECT_EQ(fit.limit_bytes, 130 * kMiB);
  EXPECT_EQ(fit.unlimited_pool_bytes, 194 * kMiB);
  EXPECT_THAT(fit.paging_costs,
              ElementsAre(FieldsAre(130 * kMiB, 2 * kMiB, 32),
                          FieldsAre(162 * kMiB, 2 * kMiB, 16),
                          FieldsAre(194 * kMiB, 2 * kMiB, 0)));
}

}  // namespace
}  // namespace bfc
