// What is measured in the snapshots of whole jobs. Their README has the truth.
#include <cstdint>
#include <string>

#include "allocator/state/provenance.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/label.h"
#include "dump/analysis/leaks.h"
#include "dump/formats/read.h"
#include "dump/model/peak.h"
#include "dump/replay/prepare.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"
#include "gtest/gtest.h"
#include "tests/formats/reading.h"

namespace bfc {
namespace {

using enum TensorKind;

double MiB(uint64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }
double GiB(uint64_t bytes) { return MiB(bytes) / 1024; }

Contents Job(const std::string& name) {
  Contents contents =
      ReadFile("tests/data/jobs/" + name + ".pickle.gz").value();
  Label(contents);
  return contents;
}

TEST(JobsTest, FsdpsGradientsBelongToTheLineThatCalledBackward) {
  const Holders holders = HoldersOf(Job("fsdp_after_backward").states.at(0));
  EXPECT_NEAR(MiB(holders.BytesOf(kWeights)), 206.5, 4);
  EXPECT_NEAR(MiB(holders.BytesOf(kGradients)), 206.5, 4);
  EXPECT_NEAR(MiB(holders.BytesOf(kOptimizer)), 413, 8);
  uint64_t with_a_line = 0;
  uint64_t at_backward = 0;
  for (const LineHolding& line : holders.by_line) {
    with_a_line += line.bytes;
    if (line.line == "dist_job.py:60") at_backward = line.bytes;
  }
  EXPECT_EQ(with_a_line, holders.bytes);
  EXPECT_GE(at_backward, holders.BytesOf(kGradients));
}

TEST(JobsTest, BuffersThatWaitForAStreamAreNeitherLiveNorReusable) {
  Contents contents = Job("prefetch");
  History& history = contents.histories.at(0);
  EXPECT_TRUE(FindLeaks(history).empty());
  // PyTorch's figure counts the padding of its blocks too.
  const uint64_t peak = FindPeak(history).bytes;
  EXPECT_LE(MiB(peak), 8468.8);
  EXPECT_GE(MiB(peak), 8468.8 - 20);
  EXPECT_EQ(HoldersOf(contents.states.at(0)).parts.without_stack, 0);

  PrepareForReplay(history);
  const ReplayResult replay = Replay(history, OwnAllocator(history)).value();
  EXPECT_EQ(replay.matched_addresses, RecordedAllocations(history));
  EXPECT_EQ(MiB(replay.stats.peak_pool_bytes), 12412);
  EXPECT_EQ(replay.stats.peak_requested_bytes, peak);
}

TEST(JobsTest, AccelerateScalingTheLossIsNoBackwardPassOfItsOwn) {
  const Holders holders =
      HoldersOf(Job("lora_batch6_backward_oom").states.at(0));
  EXPECT_NEAR(GiB(holders.BytesOf(kWeights)), 2.470, 0.02);
  EXPECT_NEAR(GiB(holders.BytesOf(kOptimizer)), 0.336, 0.005);
  EXPECT_LT(GiB(holders.BytesOf(kOther)), 0.02);
}

TEST(JobsTest, ACacheOfKeysAndValuesGrowsButDoesNotLeak) {
  const Contents contents = Job("generate_kv_oom");
  const Holders holders = HoldersOf(contents.states.at(0));
  EXPECT_NEAR(GiB(holders.BytesOf(kWeights)), 1.119, 0.01);
  EXPECT_NEAR(GiB(holders.parts.key_value_cache), 0.627, 0.01);
  EXPECT_TRUE(FindLeaks(contents.histories.at(0)).empty());
}

TEST(JobsTest, WhatTheTrainerKeepsOfAnEvaluationIsPredictions) {
  const Holders holders =
      HoldersOf(Job("trainer_eval_keeps_logits").states.at(0));
  EXPECT_NEAR(MiB(holders.parts.predictions), 8517, 10);
  EXPECT_NEAR(MiB(holders.BytesOf(kOptimizer)), 1930, 10);
}

TEST(JobsTest, TemporariesOfAHandWrittenUpdateAreNoActivations) {
  Contents contents = MustRead(
      "op,id,bytes,name\n"
      "a,1,6400,to @ site-packages/torch/nn/modules/module.py:9 _apply\n"
      "a,2,100,randn @ search.py:49 score\n"
      "a,3,1200,linear @ model.py:5 forward @ search.py:50 score\n"
      "a,4,6400,randn_like @ search.py:58 nudge\n"
      "f,2,,\nf,3,,\nf,4,,\n");
  Label(contents);
  const Holders holders = HoldersAfter(contents.histories.at(0), 4);
  EXPECT_EQ(holders.BytesOf(kActivations), 1300);
  EXPECT_EQ(holders.BytesOf(kOther), 6400);
}

}  // namespace
}  // namespace bfc
