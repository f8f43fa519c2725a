#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "allocator/state/state.h"
#include "dump/formats/parts/input.h"
#include "dump/formats/pytorch/pickle.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/formats/reading.h"

namespace bfc {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr int64_t kMiB = 1 << 20;

// Just enough of a pickler to describe a snapshot.
std::string Int(int64_t value) {
  std::string bytes = "\x8a\x08";
  for (int shift = 0; shift < 64; shift += 8) {
    bytes += static_cast<char>(value >> shift);
  }
  return bytes;
}
std::string Str(std::string_view text) {
  return absl::StrCat("\x8c", std::string(1, text.size()), text);
}
std::string List(std::initializer_list<std::string> items) {
  return absl::StrCat("](", absl::StrJoin(items, ""), "e");
}
std::string Dict(
    std::initializer_list<std::pair<const char*, std::string>> items) {
  std::string bytes = "}(";
  for (const auto& [key, value] : items)
    absl::StrAppend(&bytes, Str(key), value);
  return bytes + "u";
}
std::string Pickled(std::string_view root) {
  return absl::StrCat("\x80\x04", root, ".");
}

// Sizes and addresses in MiB.
std::string Block(int64_t size, bool in_use) {
  return Dict({{"size", Int(size * kMiB)},
               {"requested_size", Int(size * kMiB)},
               {"state", Str(in_use ? "active_allocated" : "inactive")}});
}
std::string Segment(int64_t address, int64_t size,
                    std::initializer_list<std::string> blocks) {
  return Dict({{"address", Int(address * kMiB)},
               {"total_size", Int(size * kMiB)},
               {"blocks", List(blocks)}});
}
std::string Entry(const char* action, int64_t address, int64_t size,
                  int64_t stream = 0) {
  return Dict({{"action", Str(action)},
               {"addr", Int(address * kMiB)},
               {"size", Int(size * kMiB)},
               {"stream", Int(stream)}});
}
std::string Failure(int64_t size) {
  return Dict({{"action", Str("oom")},
               {"size", Int(size * kMiB)},
               {"device_free", Int(kMiB)}});
}
std::string Snapshot(std::initializer_list<std::string> segments,
                     std::initializer_list<std::string> trace) {
  return Pickled(Dict(
      {{"segments", List(segments)}, {"device_traces", List({List(trace)})}}));
}

// "ADDRESS+SIZE" in MiB, with a star if in use.
std::string Layout(const State& state) {
  return absl::StrJoin(state.chunks, " ", [](std::string* out, const Chunk& c) {
    absl::StrAppend(out, c.address / kMiB, "+", c.size / kMiB,
                    c.in_use ? "*" : "");
  });
}

TEST(SnapshotTest, ReadsEveryProtocol) {
  for (int protocol = 2; protocol <= 5; ++protocol) {
    SCOPED_TRACE(protocol);
    const Contents contents = MustRead(
        Sample(absl::StrCat("snapshot.protocol", protocol, ".pickle")));
    ASSERT_EQ(contents.states.size(), 1U);
    const State& state = contents.states[0];
    EXPECT_EQ(state.allocator_name, "cuda:1");
    EXPECT_EQ(FiguresOf(state).bytes_in_use, ByteRange::Exactly(12 * kMiB));
    EXPECT_EQ(FiguresOf(state).padding_bytes, ByteRange::Exactly(100));
    EXPECT_THAT(state.names,
                ElementsAre("", "linear.py:125 forward < model.py:39 attention",
                            "MmBackward0"));
    EXPECT_EQ(state.chunks[1].step_id, 0U);
    EXPECT_EQ(state.chunks[2].step_id, 1U);

    // One older buffer shows only in its free, the other only in the state.
    ASSERT_EQ(contents.histories.size(), 1U);
    EXPECT_EQ(Events(contents.histories[0]),
              "b0:8388608 b1:4194204 a2:6291456 f0 a3:2097152 f3");
    EXPECT_FALSE(contents.histories[0].hides_live_at_start);
  }
}

TEST(SnapshotTest, ReadsOldBlocksAndABareListOfSegments) {
  const std::string frame = Dict(
      {{"filename", Str("<stdin>")}, {"line", Int(3)}, {"name", Str("f")}});
  const std::string block = Dict(
      {{"size", Int(2 * kMiB)},
       {"state", Str("active_allocated")},
       {"history",
        List({Dict({{"real_size", Int(7)}, {"frames", List({frame})}})})}});
  const State state =
      MustRead(Pickled(List({Segment(8, 4, {Block(2, false), block})})))
          .states.at(0);
  EXPECT_EQ(Layout(state), "8+2 10+2*");
  EXPECT_EQ(state.chunks[1].requested_size, 7U);
  EXPECT_EQ(state.names[state.chunks[1].op_name], "<stdin>:3 f");
}

TEST(SnapshotTest, AFailureAtTheEndBelongsToTheFinalState) {
  const Contents contents =
      MustRead(Snapshot({Segment(0, 20, {Block(20, true)})},
                        {Failure(30), Failure(40), Entry("snapshot", 0, 0)}));
  ASSERT_EQ(contents.states.size(), 1U);
  const Figures& figures = contents.states[0].stated;
  EXPECT_EQ(figures.failed_request_bytes, ByteRange::Exactly(40 * kMiB));
  EXPECT_EQ(figures.room_bytes, ByteRange::Exactly(kMiB));
  EXPECT_THAT(contents.notes, ElementsAre(HasSubstr("2 times")));
}

TEST(SnapshotTest, AnEarlierFailureIsWorkedOutFromLaterEvents) {
  const Contents contents = MustRead(
      Snapshot({Segment(0, 20, {Block(4, true), Block(16, false)}),
                Segment(60, 2, {Block(2, true)})},
               {Failure(30), Entry("free_completed", 4, 15),
                Entry("free_completed", 20, 12), Entry("segment_free", 20, 12),
                Entry("segment_alloc", 60, 2), Entry("alloc", 60, 2)}));
  ASSERT_EQ(contents.states.size(), 2U);
  // The last MiB of the first segment is too small to have been split off.
  EXPECT_EQ(Layout(contents.states[0]), "0+4* 4+16* 20+12*");
  EXPECT_TRUE(contents.states[0].complete);
  EXPECT_EQ(contents.states[0].regions.size(), 2U);
  EXPECT_EQ(Layout(contents.states[1]), "0+4* 4+16 60+2*");
  EXPECT_EQ(contents.states[1].stated.failed_request_bytes, std::nullopt);
}

TEST(SnapshotTest, PaddingThatIsInDoubtMakesRanges) {
  const State state =
      MustRead(Snapshot({Segment(0, 20, {Block(20, false)})},
                        {Failure(30), Entry("free_completed", 0, 5)}))
          .states.at(0);
  EXPECT_FALSE(state.complete);
  EXPECT_EQ(state.stated.bytes_in_use, (ByteRange{5 * kMiB, 6 * kMiB}));
  EXPECT_EQ(state.stated.largest_free_bytes, (ByteRange{14 * kMiB, 15 * kMiB}));
}

TEST(SnapshotTest, PaddingIsToldByTheHoleThatABlockWasCutFrom) {
  // The second block is gone by the failure, but left no MiB to split off.
  const State state =
      MustRead(Snapshot({Segment(0, 20, {Block(20, false)})},
                        {Entry("alloc", 6, 4), Entry("alloc", 0, 5),
                         Entry("free_completed", 6, 4), Failure(30),
                         Entry("free_completed", 0, 5)}))
          .states.at(0);
  EXPECT_TRUE(state.complete);
  EXPECT_EQ(Layout(state), "0+6* 6+14");
}

TEST(SnapshotTest, ASmallRequestCannotUseALargeHole) {
  const Figures stated =
      MustRead(Snapshot({Segment(0, 20, {Block(12, true), Block(8, false)})},
                        {Failure(1)}))
          .states.at(0)
          .stated;
  EXPECT_EQ(stated.usable_hole_bytes, ByteRange::Exactly(0));
  EXPECT_EQ(stated.segment_bytes, ByteRange::Exactly(2 * kMiB));
  EXPECT_EQ(stated.limit_bytes, ByteRange::Exactly(21 * kMiB));
}

TEST(SnapshotTest, ExpandableSegmentsJoinAndSplit) {
  const Contents contents = MustRead(Snapshot(
      {Segment(0, 20, {Block(20, false)}), Segment(40, 40, {Block(40, false)})},
      {Failure(90), Entry("segment_unmap", 20, 20),
       Entry("segment_map", 60, 20)}));
  EXPECT_EQ(Layout(contents.states.at(0)), "0+60");
  EXPECT_EQ(contents.states[0].stated.page_size, uint64_t{20 * kMiB});
}

TEST(SnapshotTest, KeepsStreamsApart) {
  const History history =
      MustRead(Snapshot({}, {Entry("alloc", 0, 1, 777), Entry("alloc", 1, 1)}))
          .histories.at(0);
  EXPECT_EQ(history.events[0].stream, 0U);
  EXPECT_EQ(history.events[1].stream, 1U);
}

TEST(SnapshotTest, ABufferDiesAtTheRequestAndWaitsUntilItIsCompleted) {
  const History history =
      MustRead(
          Snapshot(
              {}, {Entry("alloc", 0, 1), Entry("free_requested", 0, 1),
                   Entry("alloc", 1, 1), Entry("free_completed", 0, 1),
                   Entry("free_requested", 1, 1), Entry("free_completed", 1, 1),
                   Entry("free_requested", 2, 1)}))
          .histories.at(0);
  EXPECT_EQ(Events(history), "b0:1048576 a1:1048576 f1 a2:1048576 f2 f0");
  ASSERT_EQ(history.pytorch->waits.size(), 1U);
  EXPECT_EQ(history.pytorch->waits[0].buffer, 1U);
  EXPECT_EQ(history.pytorch->waits[0].events, 4U);
}

TEST(PickleTest, EqualListsShareTheirMembersUntilOneGrows) {
  // Three lists of one memoized integer. The last then gets another, twice.
  const std::string recall("h\0", 2);
  Input input = Input::FromMemory(
      Pickled(List({List({Int(7) + "\x94"}), List({recall}),
                    absl::StrCat(List({recall}), Int(8), "a", Int(9), "a")})));
  const Pickle pickle = Pickle::Read(input).value();
  const auto lists = pickle.root().items();
  EXPECT_EQ(lists[0].items_id(), lists[1].items_id());
  EXPECT_NE(lists[0].items_id(), lists[2].items_id());
  EXPECT_EQ(lists[1].items().size(), 1U);
  ASSERT_EQ(lists[2].items().size(), 3U);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(lists[2].items()[i].integer(), 7 + i);
}

TEST(SnapshotTest, RefusesWhateverWouldImportOrCall) {
  for (const char opcode :
       std::string_view("cRbioPQ\x81\x82\x83\x84\x92\x93")) {
    EXPECT_THAT(Refusal(Pickled(Str("math") + Str("sqrt") + opcode)),
                HasSubstr("at byte 14 this pickle would import or call"));
  }
}

TEST(SnapshotTest, NamesWhatIsWrong) {
  EXPECT_THAT(Refusal(Pickled(Dict({{"weights", Int(1)}}))),
              HasSubstr("not a PyTorch memory snapshot"));
  EXPECT_THAT(Refusal(Snapshot({Segment(0, 2, {Block(-2, true)})}, {})),
              HasSubstr("inconsistent state: a \"size\" of -2097152"));
  EXPECT_THAT(Refusal(Snapshot({Segment(0, 4, {Block(2, true)})}, {})),
              HasSubstr("inconsistent state: the segment"));
  EXPECT_THAT(Refusal(Snapshot({Segment(0, 2, {Block(2, true)}),
                                Segment(1, 2, {Block(2, true)})},
                               {})),
              HasSubstr("overlaps"));
  EXPECT_THAT(Refusal("\x80\x04]("), HasSubstr("ends early"));
}

TEST(SnapshotTest, SharingCannotMultiplyTheWork) {
  std::string entries = Entry("alloc", 0, 1) + "\x94";
  std::string devices;
  for (int i = 0; i < 50'000; ++i) {
    entries.append("h\0", 2);
    devices.append("h\1", 2);
  }
  const std::string traces = List({List({entries}) + "\x94" + devices});
  EXPECT_THAT(
      Refusal(Pickled(Dict({{"segments", "]"}, {"device_traces", traces}}))),
      HasSubstr("repeat the same objects"));
}

TEST(ProfileTest, ReadsARealTrace) {
  const History history = MustRead(Sample("torch_cnn.json.gz")).histories.at(0);
  EXPECT_EQ(history.allocator_name, "cpu");
  EXPECT_EQ(TotalsOf(history), (Totals{79, 63, 2885588}));
  EXPECT_THAT(history.names, Contains("aten::conv2d"));
  EXPECT_THAT(history.names, Contains("ConvolutionBackward0"));
}

constexpr std::string_view kGpuProfile = R"({
  "deviceProperties": [{"id": 0, "name": "GPU", "totalGlobalMem": 9000}],
  "traceEvents": [
    {"name": "[memory]", "ts": 30, "tid": 2, "args": {"Bytes": -100, "Addr": 5,
     "Device Type": 1, "Device Id": 0, "Total Allocated": 1412}},
    {"args": {"Bytes": 512.0, "Addr": 7, "Device Type": 1, "Device Id": 0,
     "Total Allocated": 1512, "x": {"Bytes": 1}}, "name": "[memory]", "ts": 12,
     "tid": 1},
    {"cat": "cpu_op", "name": "aten::empty", "ts": 11, "dur": 2, "tid": 1},
    {"cat": "cpu_op", "name": "aten::mm", "ts": 10, "dur": 40, "tid": 1},
    {"cat": "user_annotation", "name": "ProfilerStep#4", "ts": 0, "tid": "x"},
    {"cat": "user_annotation", "name": "ProfilerStep#5", "ts": 20},
    {"name": "[OutOfMemory]", "ts": 45, "tid": 1, "args": {"Bytes": 8192,
     "Device Type": 1, "Device Id": 0, "Total Allocated": 1412,
     "Total Reserved": 2048}}]})";

TEST(ProfileTest, FindsOrderNamesStepsOlderBytesAndFailures) {
  const Contents contents = MustRead(std::string(kGpuProfile));
  const History& history = contents.histories.at(0);
  EXPECT_EQ(history.allocator_name, "cuda:0");
  EXPECT_EQ(Events(history), "b0:100 b1:900 a2:512 f0");
  EXPECT_EQ(history.names[history.buffers[2].name], "aten::mm");
  EXPECT_EQ(history.events[2].step, 4);
  EXPECT_EQ(history.events[3].step, 5);

  const State& state = contents.states.at(0);
  EXPECT_EQ(state.failed_op_name, "aten::mm");
  EXPECT_EQ(state.stated.failed_request_bytes, ByteRange::Exactly(8192));
  EXPECT_EQ(state.stated.free_bytes, ByteRange::Exactly(636));
  EXPECT_EQ(state.stated.limit_bytes, ByteRange::Exactly(9000));
}

TEST(ProfileTest, ReadsNumbersStoredAsText) {
  std::string text(kGpuProfile);
  const auto quote = [&](std::string_view number, std::string_view quoted) {
    text.replace(text.find(number), number.size(), quoted);
  };
  quote(R"("ts": 30)", R"("ts": "30.5")");
  quote("512.0", R"("512.0")");
  EXPECT_EQ(Events(MustRead(text).histories.at(0)), "b0:100 b1:900 a2:512 f0");
}

TEST(ProfileTest, ThreadsNamedLikeDecimalsStayApart) {
  const History history = MustRead(R"({"traceEvents": [
    {"ph": "X", "cat": "cpu_op", "name": "aten::add", "pid": 1, "tid": "1.5",
     "ts": 0, "dur": 10},
    {"ph": "X", "cat": "cpu_op", "name": "aten::mul", "pid": 1, "tid": "2.5",
     "ts": 1, "dur": 8},
    {"name": "[memory]", "pid": 1, "tid": "1.5", "ts": 4,
     "args": {"Addr": 256, "Bytes": 8, "Device Type": 0, "Device Id": -1}},
    {"name": "[memory]", "pid": 1, "tid": "2.5", "ts": 5,
     "args": {"Addr": 512, "Bytes": 8, "Device Type": 0, "Device Id": -1}}]})")
                              .histories.at(0);
  EXPECT_EQ(history.names[history.buffers.at(0).name], "aten::add");
  EXPECT_EQ(history.names[history.buffers.at(1).name], "aten::mul");
}

TEST(ProfileTest, SaysWhenItIsCutDamagedOrWithoutMemory) {
  const std::string start(kGpuProfile.substr(0, kGpuProfile.find("aten::mm")));
  EXPECT_THAT(MustRead(start).notes, Contains(HasSubstr("is cut")));
  EXPECT_THAT(Refusal(start + "\"}}}"), HasSubstr("at line 10"));
  EXPECT_THAT(Refusal(R"([{"ph": "X", "name": "a"}])"),
              HasSubstr("profile_memory=True"));
}

}  // namespace
}  // namespace bfc
