#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "allocator/state/state.h"
#include "dump/formats/memory_dump.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/formats/reading.h"

namespace bfc {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

State StateIn(const std::string& bytes) { return MustRead(bytes).states.at(0); }

// What the v1 samples hold.
State EveryField() {
  return {.allocator_name = "gpu",
          .framework = Framework::kBfc,
          .regions = {{4096, 8192}},
          .chunks = {{4096, 512, 300, 7, 1, 0, 1, true},
                     {4608, 1536, 0, 0, 3, 9, 0, false}},
          .complete = true,
          .names = {"", "conv"},
          .stated = {.bytes_in_use = ByteRange{500, 520},
                     .free_bytes = ByteRange{1500, 1600},
                     .largest_free_bytes = ByteRange{0, 1600},
                     .padding_bytes = ByteRange{0, 0},
                     .limit_bytes = ByteRange{8192, 8192},
                     .failed_request_bytes = ByteRange{9000, 9100},
                     .room_bytes = ByteRange{1, 2},
                     .page_size = 2048,
                     .backing_refused = false},
          .failed_op_name = "matmul",
          .num_allocs = 2,
          .peak_bytes_in_use = 2048,
          .largest_alloc_size = 0,
          .size_history = {{1, 512}}};
}

void ExpectEqual(const State& got, const State& want) {
  const auto fields = [](const State& state) {
    const Figures& f = state.stated;
    return std::tie(state.allocator_name, state.framework, state.regions,
                    state.chunks, state.complete, state.names, f.bytes_in_use,
                    f.free_bytes, f.largest_free_bytes, f.padding_bytes,
                    f.limit_bytes, f.failed_request_bytes, f.room_bytes,
                    f.page_size, f.backing_refused, state.failed_op_name,
                    state.num_allocs, state.peak_bytes_in_use,
                    state.largest_alloc_size);
  };
  EXPECT_TRUE(fields(got) == fields(want))
      << *EncodeMemoryDump(got, Encoding::kText);
  ASSERT_EQ(got.size_history.size(), want.size_history.size());
  for (size_t i = 0; i < got.size_history.size(); ++i) {
    EXPECT_EQ(got.size_history[i].action_count,
              want.size_history[i].action_count);
    EXPECT_EQ(got.size_history[i].bytes_in_use,
              want.size_history[i].bytes_in_use);
  }
}

TEST(MemoryDumpTest, ReadsAndWritesVersion1) {
  for (const char* name : {"v1.dump.pb", "v1.dump.pbtxt", "v1.dump.json"}) {
    SCOPED_TRACE(name);
    ASSERT_TRUE(WriteMemoryDump(EveryField(), ScratchPath(name)).ok());
    EXPECT_EQ(BytesOf(ScratchPath(name)), Sample(name));
    ExpectEqual(StateIn(Sample(name)), EveryField());
  }
}

TEST(MemoryDumpTest, ReadsADumpPastedFromMarkdown) {
  for (const char* name : {"v1.dump.pbtxt", "v1.dump.json"}) {
    ExpectEqual(StateIn("```text\r\n" + Sample(name) + "```\r\n"),
                EveryField());
  }
  EXPECT_EQ(StateIn(R"({"allocatorName": null})").allocator_name, std::nullopt);
}

TEST(MemoryDumpTest, WhatIsUnknownStaysUnknown) {
  State from_log = {.stated = {.limit_bytes = ByteRange{1, 2},
                               .failed_request_bytes = ByteRange{3, 3}}};
  for (const Encoding encoding :
       {Encoding::kBinary, Encoding::kText, Encoding::kJson}) {
    ExpectEqual(StateIn(*EncodeMemoryDump(from_log, encoding)), from_log);
  }
}

TEST(MemoryDumpTest, NamesThatAreNotUtf8AreEscaped) {
  State state = EveryField();
  state.allocator_name = "\x1b[31m\xc3";
  state.names[1] = "\xc3\xa9\xff\xed\xa0\x80{{";
  for (const Encoding encoding :
       {Encoding::kBinary, Encoding::kText, Encoding::kJson}) {
    const State got = StateIn(*EncodeMemoryDump(state, encoding));
    EXPECT_EQ(got.allocator_name, "\x1b[31m\\xc3");
    EXPECT_EQ(got.names[1], "\xc3\xa9\\xff\\xed\\xa0\\x80{{");
  }
}

TEST(MemoryDumpTest, ReadsTensorFlowsDumps) {
  struct Case {
    const char* name;
    size_t chunks;
    uint64_t in_use, free, padding;
  };
  for (const Case& want : {
           Case{"device_full.pb", 25, 83258112, 50959616, 6656640},
           Case{"empty.pb", 0, 0, 0, 0},
           Case{"exhausted.json", 32, 67108864, 0, 0},
           Case{"fits.debugstring.txt", 10, 102760448, 31457280, 8390648},
           Case{"padding.pbtxt", 29, 249561088, 18874368, 102758572},
       }) {
    SCOPED_TRACE(want.name);
    const State state = StateIn(Sample(want.name));
    const Figures figures = FiguresOf(state);
    EXPECT_EQ(state.allocator_name, "GPU_0_bfc");
    EXPECT_EQ(state.framework, Framework::kTensorFlow);
    EXPECT_EQ(state.chunks.size(), want.chunks);
    EXPECT_EQ(figures.bytes_in_use, ByteRange::Exactly(want.in_use));
    EXPECT_EQ(figures.free_bytes, ByteRange::Exactly(want.free));
    EXPECT_EQ(figures.padding_bytes, ByteRange::Exactly(want.padding));
    EXPECT_EQ(figures.limit_bytes, std::nullopt);
  }
}

TEST(MemoryDumpTest, RegionsEndAtGapsAndBetweenFreeChunks) {
  const State state = StateIn(R"(# Typed in any order.
      chunk { address: 900 size: 10 requested_size: 99 future_field: 1 }
      chunk { address: 100 size: 10 in_use: true }
      chunk { address: 110 size: 10 }
      chunk { address: 120 size: 10 })");
  EXPECT_THAT(state.regions,
              ElementsAre(Region{100, 20}, Region{120, 10}, Region{900, 10}));
  EXPECT_EQ(state.chunks.back().requested_size, 0U);
}

TEST(MemoryDumpTest, NoCutPassesForTheWholeList) {
  const std::string whole = Sample("device_full.pb");
  int incomplete = 0;
  for (size_t size = 0; size < whole.size(); ++size) {
    if (Refusal(whole.substr(0, size)) != "accepted") continue;
    const State state = StateIn(whole.substr(0, size));
    EXPECT_EQ(state.complete, state.chunks.size() == 25) << size;
    incomplete += !state.complete;
  }
  EXPECT_GT(incomplete, 25);
}

TEST(MemoryDumpTest, BadDumpsAreNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"chunk { size: 9 } chunk { address: 8 size: 9 }", "overlaps"},
      {"chunk { size: -1 }", "negative size"},
      {"chunk { }", "is empty"},
      {"chunk { size: 1 requested_size: 2 in_use: true }", "is smaller than"},
      {"chunk { address: 18446744073709551615 size: 2 }", "overflows"},
      {"chunk { size: 9223372036854775807 }"
       "chunk { address: 9223372036854775807 size: 1 }",
       "sum of the chunk sizes overflows"},
      {"chunk { size: 9 } region { size: 8 }", "not lie within a region"},
      {"stats { num_allocs: -1 }", "negative"},
      {"stated { free_bytes { low: 2 high: 1 } }", "from 2 down to 1"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(Refusal(text), HasSubstr("in: inconsistent state: "));
    EXPECT_THAT(Refusal(text), HasSubstr(cause));
  }
  EXPECT_THAT(Refusal("format_version: 2"), HasSubstr("use a newer bfc"));
  EXPECT_THAT(Refusal("goo.gle/debugstr\nchunk {\nsize: x"),
              HasSubstr("in:3: this text MemoryDump is cut or damaged"));
  EXPECT_THAT(Refusal(Sample("device_full.pb").substr(0, 500)),
              HasSubstr("binary MemoryDump is cut or damaged"));
}

TEST(TensorFlowHistoryTest, ReadsEachKindOfRecording) {
  struct Case {
    const char* name;
    const char* allocator;
    Totals totals;
  };
  const char* const bfc = "bfc_cpu_allocator_for_gpu";
  for (const Case& want : {
           Case{"keras_cnn.xplane.pb.gz", bfc, {370, 357, 26286696}},
           Case{"run_metadata_bfc.pb.gz", bfc, {26, 25, 36862720}},
           Case{"step_stats_cpu.pbtxt.gz", "cpu", {26, 25, 26704712}},
       }) {
    SCOPED_TRACE(want.name);
    const Contents contents = MustRead(Sample(want.name));
    ASSERT_EQ(contents.histories.size(), 1U);
    const History& history = contents.histories[0];
    EXPECT_EQ(history.allocator_name, want.allocator);
    EXPECT_EQ(TotalsOf(history), want.totals);
    EXPECT_TRUE(history.hides_live_at_start);
    EXPECT_THAT(history.names, Contains(HasSubstr("Conv2D")));
    EXPECT_THAT(history.names, Not(Contains("(null)")));
  }
}

TEST(TensorFlowHistoryTest, AProfilesRandomStepIdsAreCounted) {
  const Contents contents = MustRead(Sample("keras_cnn.xplane.pb.gz"));
  const std::vector<Event>& events = contents.histories.at(0).events;
  EXPECT_TRUE(std::ranges::is_sorted(events, {}, &Event::step));
  EXPECT_EQ(events.back().step, 2);
}

TEST(TensorFlowHistoryTest, StepStatsAreOrderedByTimeAcrossNodes) {
  const auto node = [](const char* name, int born, int freed, int bytes) {
    return absl::StrCat(R"({"nodeName":")", name,
                        R"(","memory":[{"allocationRecords":[{"allocMicros":")",
                        born, R"(","allocBytes":")", bytes,
                        R"("},{"allocMicros":")", freed, R"(","allocBytes":"-)",
                        bytes, R"("}]}]})");
  };
  const Contents contents = MustRead(absl::StrCat(
      R"({"stepStats":{"devStats":[{"threadNames":{"1":"t"},"nodeStats":[)",
      node("a", 1, 9, 10), ",", node("b", 2, 3, 20), "]}]}}"));
  EXPECT_EQ(Events(contents.histories.at(0)), "a0:10 a1:20 f1 f0");
  EXPECT_THAT(Refusal("dev_stats { }"), HasSubstr("FULL_TRACE"));
}

}  // namespace
}  // namespace bfc
