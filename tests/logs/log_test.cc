// Real logs, and the cases that made-up ones do not reach.
#include "dump/formats/logs/log.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/formats/parts/input.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/logs/dialects.h"
#include "tests/logs/read_text.h"
#include "tests/logs/savings.h"

namespace bfc::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr uint64_t kMiB = 1 << 20;

constexpr const char* kPyTorchError =
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.05 GiB. "
    "GPU 1 has a total capacty of 44.45 GiB of which 1.41 GiB is free. Process "
    "60418 has 25.53 GiB memory in use. Of the allocated memory 16.83 GiB is "
    "allocated by PyTorch, with 1.00 GiB allocated in private pools (e.g., "
    "CUDA Graphs), and 213.30 MiB is reserved by PyTorch but unallocated.";

std::string Sample(const std::string& name) {
  return Input::Open(absl::StrCat("tests/data/logs/", name, ".gz"))
      .value()
      .TakeAll()
      .value();
}

ByteRange Exactly(uint64_t bytes) { return ByteRange::Exactly(bytes); }

std::vector<std::string> Verdicts(const Contents& contents) {
  std::vector<std::string> verdicts;
  verdicts.reserve(contents.states.size());
  for (const State& state : contents.states) {
    verdicts.emplace_back(VerdictName(Judge(FiguresOf(state))));
  }
  return verdicts;
}

State OnlyState(std::string text) {
  const Contents contents = ReadText(std::move(text));
  EXPECT_THAT(contents.states, SizeIs(1));
  return contents.states.at(0);
}

size_t Frees(const History& history) {
  return std::ranges::count(history.events, Event::Kind::kFree, &Event::kind);
}

TEST(LogTest, EachFailureOfARealLogIsAReport) {
  const Contents contents = ReadText(Sample("tf219_several_failures.log"));
  ASSERT_THAT(Verdicts(contents),
              ElementsAre("exhausted", "fragmentation", "growth_refused",
                          "request_exceeds_limit"));
  EXPECT_THAT(contents.notes, IsEmpty());
  const State& host = contents.states[2];
  EXPECT_EQ(host.allocator_name, "gpu_host_bfc");
  EXPECT_EQ(host.framework, Framework::kTensorFlow);
  EXPECT_TRUE(host.complete);
  EXPECT_THAT(host.chunks, SizeIs(6));
  EXPECT_EQ(FiguresOf(host).bytes_in_use, Exactly(4248320));
  EXPECT_EQ(FiguresOf(host).failed_request_bytes, Exactly(16777472));
  EXPECT_FALSE(FiguresOf(host).padding_bytes->exact());
}

TEST(LogTest, AChunkFreedTooLatelyIsPending) {
  const State state = OnlyState(Sample("tf219_not_yet_safe.log"));
  EXPECT_EQ(state.failed_op_name, "model/recv");
  EXPECT_EQ(std::ranges::count_if(state.chunks, &Chunk::pending), 2);
  EXPECT_EQ(Judge(FiguresOf(state)), Verdict::kFits);
}

TEST(LogTest, TheOldestDumpHasItsHeaderLastAndARoundedRequest) {
  const State state = OnlyState(Sample("tf0-split-lists.log"));
  EXPECT_TRUE(state.complete);
  EXPECT_EQ(state.allocator_name, std::nullopt);
  EXPECT_FALSE(state.stated.failed_request_bytes->exact());
  EXPECT_EQ(state.stated.padding_bytes, std::nullopt);
  EXPECT_EQ(Judge(FiguresOf(state)), Verdict::kFragmentation);
}

TEST(LogTest, NewestFirstIsReportedOldestFirst) {
  EXPECT_THAT(Verdicts(ReadText(Sample("tf2-colab-newest-first.log"))),
              ElementsAre("padding", "exhausted"));
}

TEST(LogTest, ACutListSaysSoAndKeepsTheTotals) {
  const Contents contents = ReadText(Sample("tf2-markdown-cut.md"));
  ASSERT_THAT(Verdicts(contents), ElementsAre("fragmentation"));
  EXPECT_THAT(contents.notes, ElementsAre(HasSubstr("cut")));
  EXPECT_FALSE(contents.states[0].complete);
  const Figures figures = FiguresOf(contents.states[0]);
  EXPECT_EQ(figures.free_bytes, Exactly(1358326784));
  EXPECT_EQ(figures.largest_free_bytes, std::nullopt);
}

TEST(LogTest, ALogCutBeforeItsLimitDoesNotCallThePoolFull) {
  std::string text = Sample("tf219_several_failures.log");
  text.erase(text.find("InUse at", text.find("gpu_host_bfc")));
  EXPECT_THAT(Verdicts(ReadText(text)),
              ElementsAre("exhausted", "fragmentation", "unknown"));
}

TEST(LogTest, WithoutItsHeaderADumpTakesTheRequestFromTheError) {
  std::string text = Sample("tf2-markdown-cut.md");
  text.erase(0, text.find("Next region"));
  const State state = OnlyState(text);
  EXPECT_EQ(state.stated.failed_request_bytes, Exactly(892320000));
  EXPECT_EQ(state.allocator_name, "GPU_0_bfc");
}

TEST(LogTest, ANumberCutByTheEndOfTheFileIsNotBelieved) {
  std::string text = Sample("tf0-split-lists.log");
  text.erase(text.find("3871342592") + 9);
  EXPECT_EQ(OnlyState(text).stated.limit_bytes, std::nullopt);
}

TEST(LogTest, DumpsMixedWithoutLabelsGiveOnlyTheirRequests) {
  std::mt19937_64 random(1);
  const std::vector<std::vector<Entry>> threads = {
      Print(RandomFailure(random), Dialect::kTensorFlow2),
      Print(RandomFailure(random), Dialect::kTensorFlow2)};
  const Contents contents = ReadText(Save(threads, {}, random));
  EXPECT_THAT(Verdicts(contents), ElementsAre("unknown", "unknown"));
  EXPECT_THAT(contents.notes, ElementsAre(HasSubstr("mixes")));
}

TEST(LogTest, AProgressBarBeforeTheHeaderDoesNotPartItFromItsDump) {
  EXPECT_TRUE(OnlyState(" 12/100 [==>...] - ETA: 3s - loss: 0.1" +
                        Sample("tf219_not_yet_safe.log"))
                  .complete);
}

TEST(LogTest, AClockOfUnknownFormDoesNotPartADump) {
  Input input = Input::FromMemory(Sample("tf219_not_yet_safe.log"));
  std::string text;
  for (std::string_view line; input.ReadLine(line);) {
    absl::StrAppend(&text, "<", input.line_number() / 20, "min> ", line, "\n");
  }
  EXPECT_TRUE(OnlyState(text).complete);
}

TEST(LogTest, ALongListIsReadAcrossBlocks) {
  State failure{.complete = true};
  constexpr uint64_t kChunks = 9000;
  for (uint64_t i = 0; i < kChunks; ++i) {
    failure.chunks.push_back({.address = (4096 + i) * 1024,
                              .size = 1024,
                              .requested_size = i % 2 * 1000,
                              .in_use = i % 2 == 1});
  }
  failure.regions = {{4096 * 1024, kChunks * 1024}};
  failure.stated.limit_bytes = Exactly(kChunks * 1024);
  failure.stated.failed_request_bytes = Exactly(kMiB);
  std::mt19937_64 random;
  const State state =
      OnlyState(Save({Print(failure, Dialect::kTensorFlow1_14)},
                     {.wrap = Saving::Wrap::kAnywhere}, random));
  EXPECT_TRUE(state.complete);
  EXPECT_THAT(state.chunks, SizeIs(kChunks));
}

TEST(LogTest, ToleratedWarningsMeanThatNothingFailed) {
  const Contents contents = ReadText(
      "W bfc_allocator.cc:310] Allocator (GPU_0_bfc) ran out of memory trying "
      "to allocate 1.47MiB with freed_by_count=0. The caller indicates that "
      "this is not a failure\n"
      "W bfc_allocator.cc:219] Allocator (GPU_0_bfc) ran out of memory trying "
      "to allocate 2.10GiB. The caller indicates that this is not a failure\n"
      "E cuda_driver.cc:828] failed to allocate 7.64G (8199426816 bytes) from "
      "device: CUDA_ERROR_OUT_OF_MEMORY: out of memory\n");
  EXPECT_THAT(contents.states, IsEmpty());
  EXPECT_THAT(contents.notes,
              ElementsAre(HasSubstr("Nothing failed. The log warns of 3 ")));
}

TEST(LogTest, OtherTextSaysNothing) {
  const Contents contents =
      ReadText(absl::StrCat("Stats:\nLimit: 1000000\nFree at last\n",
                            std::string(100, '*'), "\nBin for 5.0KiB was\n"));
  EXPECT_THAT(contents.states, IsEmpty());
  EXPECT_THAT(contents.notes, IsEmpty());
}

TEST(LogTest, AnErrorAloneNamesItsRequest) {
  const State tensor = OnlyState(
      "ResourceExhaustedError: OOM when allocating tensor with shape[3,5] and "
      "type half on /device:GPU:0 by allocator GPU_0_bfc [Op:Conv2D]\n");
  EXPECT_EQ(tensor.stated.failed_request_bytes, Exactly(256));
  EXPECT_EQ(tensor.allocator_name, "GPU_0_bfc");

  const State jax = OnlyState(
      "XlaRuntimeError: RESOURCE_EXHAUSTED: Failed to allocate request for "
      "32.00MiB (33554432B) on device ordinal 0");
  EXPECT_EQ(jax.stated.failed_request_bytes, Exactly(32 * kMiB));
  EXPECT_EQ(jax.framework, Framework::kJax);
  EXPECT_EQ(Judge(FiguresOf(jax)), Verdict::kUnknown);
}

TEST(LogTest, OnnxRuntimeFailsInTheArenaThatLastGrew) {
  const State state = OnlyState(Sample("ort-verbose-two-arenas.log"));
  EXPECT_EQ(state.allocator_name, "Cuda");
  EXPECT_EQ(state.failed_op_name, "/decoder/up.3/Conv");
  EXPECT_EQ(state.stated.limit_bytes, Exactly(6144 * kMiB));
  EXPECT_EQ(state.stated.free_bytes, (ByteRange{0, 289 * kMiB}));
  EXPECT_EQ(Judge(FiguresOf(state)), Verdict::kGrowthRefused);
}

TEST(LogTest, WhatOnnxRuntimeReservesMayStillBeInUse) {
  std::string text = Sample("ort-verbose-two-arenas.log");
  text.insert(text.rfind("Extending"),
              "Reserving memory in BFCArena for Cuda size: 1048576\n");
  const State state = OnlyState(text);
  EXPECT_EQ(state.stated.bytes_in_use, (ByteRange{0, 290 * kMiB}));
  EXPECT_EQ(Judge(FiguresOf(state)), Verdict::kGrowthRefused);
}

TEST(LogTest, TheSameFailureTwiceIsTwoReports) {
  const std::string error =
      "Available memory of 0 is smaller than requested bytes of 512\n";
  const std::string failure = absl::StrCat("[E:onnxruntime:, x.cc:5] ", error,
                                           "[ONNXRuntimeError] : 6 : ", error);
  EXPECT_THAT(ReadText(failure + failure).states, SizeIs(2));
  EXPECT_THAT(ReadText(absl::StrCat(kPyTorchError, "\n", kPyTorchError)).states,
              SizeIs(2));
}

TEST(LogTest, PyTorchFiguresStayRounded) {
  const Contents contents = ReadText(
      absl::StrCat("[rank1]: ", kPyTorchError, "\n[rank0]: ", kPyTorchError));
  ASSERT_THAT(Verdicts(contents),
              ElementsAre("growth_refused", "growth_refused"));
  const State& state = contents.states[0];
  EXPECT_EQ(state.origin, "[rank1] GPU 1");
  EXPECT_EQ(state.framework, Framework::kPyTorch);
  // What is "allocated in private pools" is idle too.
  const ByteRange unallocated =
      *state.stated.free_bytes - *state.stated.private_free_bytes;
  EXPECT_EQ(unallocated.middle() / kMiB, 213);
  EXPECT_FALSE(state.stated.free_bytes->exact());
  const uint64_t outside_mib = state.stated.outside_bytes->low / kMiB;
  EXPECT_NEAR(outside_mib, 26 * 1024, 32);
}

TEST(LogTest, ADigitAfterALineBreakIsNotALineNumber) {
  for (const char* prefix : {"95.4s\t93\t", "[rank0]: "}) {
    const State state = OnlyState(absl::StrCat(
        prefix,
        "RuntimeError: CUDA out of memory. Tried to allocate 467.40 MiB (GPU "
        "0; 2.0\n5 GiB total capacity; 1.34 GiB already allocated; 0 bytes "
        "free; 733.65 MiB cached)\n"));
    const uint64_t limit_mib =
        state.stated.limit_bytes.value_or(ByteRange{}).low / kMiB;
    EXPECT_NEAR(limit_mib, 2.05 * 1024, 8);
  }
}

TEST(LogTest, ACutRankIsNotTheLastDigitOfTheNumberAbove) {
  const State state = OnlyState(
      " 0: Allocator (GPU_0_bfc) ran out of memory trying to allocate 1.00MiB "
      "(rounded to 1048576)\n 0: Stats:\n 0: Limit: 1195405312\n 0");
  EXPECT_TRUE(Overlap(state.stated.limit_bytes.value_or(kAnything),
                      Exactly(1195405312)));
}

TEST(LogTest, ALineNumberInCutJsonIsNotPartOfTheNumberAbove) {
  const State state = OnlyState(
      "Allocator (GPU_0_bfc) ran out of memory trying to allocate 1.00MiB "
      "(rounded to 1048576)\nStats:\nLimit: 1574482688\n"
      "65\\tInUse: 1442483968\\n\",\n");
  EXPECT_EQ(state.stated.limit_bytes, Exactly(1574482688));
}

TEST(LogTest, AnEscapedTabEndsAName) {
  const State state = OnlyState(
      "OOM when allocating tensor with shape[256] and type float on GPU:0 by "
      "allocator GPU_0_bfc\\t[[node a]]\n");
  EXPECT_EQ(state.allocator_name, "GPU_0_bfc");
}

TEST(LogTest, ANotebookOrATitleRepeatsAnError) {
  EXPECT_THAT(ReadText(absl::StrCat(R"({"evalue": ")", kPyTorchError,
                                    R"(", "traceback": ["\u001b[0;31m)",
                                    kPyTorchError, "\"]}"))
                  .states,
              SizeIs(1));
  EXPECT_TRUE(
      OnlyState(absl::StrCat("**CUDA out of memory.** Tried to allocate 3.05 "
                             "GiB\n\n",
                             kPyTorchError))
          .stated.bytes_in_use);
}

TEST(LogTest, TooManyFailuresAreRefused) {
  std::string text;
  for (int i = 0; i < 130'000; ++i) text += "Out of memory allocating 5B\n";
  Input input = Input::FromMemory(std::move(text));
  EXPECT_THAT(ReadLog(input).status().message(), HasSubstr("100,000"));
}

TEST(LogMemoryTest, ADeferredFreeCountsOnceBesideAFailure) {
  const Contents contents =
      ReadText(Sample("log_memory_raw.log") + Sample("tf219_not_yet_safe.log"));
  EXPECT_THAT(contents.states, SizeIs(1));
  ASSERT_THAT(contents.histories, SizeIs(2));
  const History& history = contents.histories[0];
  EXPECT_EQ(history.allocator_name, "GPU_0_bfc");
  EXPECT_THAT(history.buffers, SizeIs(19));
  EXPECT_EQ(Frees(history), 18);
  EXPECT_EQ(history.buffers[0].bytes, 660000);
  EXPECT_EQ(history.names[history.buffers[0].name], "weights/Assign");
  EXPECT_TRUE(history.has_steps);
}

TEST(LogMemoryTest, FreesWithoutIdsAreUnknown) {
  const Contents contents = ReadText(R"(
__LOG_MEMORY__ MemoryLogTensorAllocation { step_id: -6 kernel_name: "a } b" tensor { allocation_description { requested_bytes: 8 allocator_name: "cpu" } } }
__LOG_MEMORY__ MemoryLogTensorAllocation { tensor { shape { dim { } } } }
__LOG_MEMORY__ MemoryLogTensorDeallocation { allocator_name: "cpu" }
__LOG_MEMORY__ MemoryLogRawAllocation { num_bytes: 5 allocator_name: "cp
)");
  ASSERT_THAT(contents.histories, SizeIs(1));
  EXPECT_THAT(contents.histories[0].events, SizeIs(1));
  EXPECT_THAT(contents.histories[0].names, ElementsAre("", "a } b"));
  EXPECT_TRUE(contents.histories[0].frees_unknown);
}

TEST(LogMemoryTest, TheWayOfSavingChangesNothing) {
  const auto essence = [](const Contents& contents) {
    std::string text;
    for (const History& history : contents.histories) {
      text += *history.allocator_name;
      for (const Event& event : history.events) {
        const Buffer& buffer = history.buffers[event.buffer];
        absl::StrAppend(&text, " ", event.buffer, ":", buffer.bytes, ":",
                        event.step, history.names[buffer.name]);
      }
    }
    return text;
  };
  const std::string sample = Sample("log_memory_raw.log");
  const std::string expected = essence(ReadText(sample));
  std::vector<Entry> entries;
  Input input = Input::FromMemory(sample);
  for (std::string_view line; input.ReadLine(line);) {
    entries.push_back({'I', std::string(line.substr(line.find("__LOG")))});
  }
  for (int seed = 0; seed < 100; ++seed) {
    std::mt19937_64 random(seed);
    const Saving saving = Saving::Random(random);
    ASSERT_EQ(essence(ReadText(Save({entries}, saving, random))), expected)
        << saving.Describe();
  }
}

}  // namespace
}  // namespace bfc::testing
