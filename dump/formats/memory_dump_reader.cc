#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/numeric/int128.h"
#include "absl/strings/str_format.h"
#include "dump/formats/dump_stacks.h"
#include "dump/formats/memory_dump.h"
#include "dump/formats/parts/check_state.h"
#include "dump/formats/parts/name_table.h"
#include "proto/memory_dump.pb.h"

namespace bfc {
namespace {

// The two enums are converted by value.
static_assert(static_cast<int>(Framework::kOnnxRuntime) ==
              MemoryDump::Framework_MAX);

absl::Status CheckSigns(const MemoryDump& dump) {
  for (const MemChunk& chunk : dump.chunk()) {
    if (chunk.size() < 0 || (chunk.in_use() && chunk.requested_size() < 0)) {
      return InconsistentStateError(absl::StrFormat(
          "the chunk at %#x has a negative size: %d bytes, %d requested",
          chunk.address(), chunk.size(), chunk.requested_size()));
    }
  }
  const MemAllocatorStats& stats = dump.stats();
  bool negative = stats.num_allocs() < 0 || stats.bytes_in_use() < 0 ||
                  stats.peak_bytes_in_use() < 0 ||
                  stats.largest_alloc_size() < 0;
  for (const SnapShot& sample : dump.snap_shot()) negative |= sample.size() < 0;
  return negative ? InconsistentStateError("a statistic is negative")
                  : absl::OkStatus();
}

void ReadChunks(const MemoryDump& dump, State& state) {
  NameTable names;
  state.chunks.reserve(dump.chunk_size());
  for (const MemChunk& chunk : dump.chunk()) {
    // TensorFlow leaves the last request on a free chunk.
    const uint64_t requested = chunk.in_use() ? chunk.requested_size() : 0;
    state.chunks.push_back({.address = chunk.address(),
                            .size = static_cast<uint64_t>(chunk.size()),
                            .requested_size = requested,
                            .step_id = chunk.step_id(),
                            .action_count = chunk.action_count(),
                            .freed_at_count = chunk.freed_at_count(),
                            .op_name = names.Intern(chunk.op_name()),
                            .in_use = chunk.in_use(),
                            .provenance = ProvenanceOf(chunk)});
  }
  state.names = std::move(names).Take();
  for (const MemoryDump::Region& region : dump.region()) {
    state.regions.push_back({region.address(), region.size()});
  }
  SortByAddress(state);
}

void ReadStats(const MemoryDump& dump, State& state) {
  const MemAllocatorStats& stats = dump.stats();
  const bool absent_is_zero = dump.has_stats() && dump.format_version() == 0;
  if (absent_is_zero || stats.has_num_allocs()) {
    state.num_allocs = stats.num_allocs();
  }
  if (absent_is_zero || stats.has_peak_bytes_in_use()) {
    state.peak_bytes_in_use = stats.peak_bytes_in_use();
  }
  if (absent_is_zero || stats.has_largest_alloc_size()) {
    state.largest_alloc_size = stats.largest_alloc_size();
  }
  for (const SnapShot& sample : dump.snap_shot()) {
    state.size_history.push_back(
        {sample.action_count(), static_cast<uint64_t>(sample.size())});
  }
}

Circumstances ReadCircumstances(const MemoryDump::Circumstances& in) {
  const auto range = [](const MemoryDump::Range& range) {
    return ByteRange{std::min(range.low(), range.high()), range.high()};
  };
  Circumstances told = {
      .clues = Clues(in.clues()),
      .library = in.library(),
      .settings_variable = in.settings_variable(),
      .meaning = in.meaning(),
      .remedies = {in.remedy().begin(), in.remedy().end()},
      .remarks = {in.remark().begin(), in.remark().end()},
  };
  if (in.platform() <= static_cast<uint32_t>(Platform::kPinnedHost)) {
    told.platform = static_cast<Platform>(in.platform());
  }
  for (const auto& process : in.other_process()) {
    told.other_processes.push_back({process.id(), range(process.bytes())});
  }
  for (const auto& buffers : in.listed_buffers()) {
    told.listed_buffers.push_back({range(buffers.size()), buffers.count(),
                                   buffers.shape(), buffers.op_name(),
                                   buffers.line()});
  }
  if (in.has_function_bytes()) told.function_bytes = range(in.function_bytes());
  return told;
}

Figures ReadFigures(const MemoryDump& dump) {
  const auto range = [](bool given, const MemoryDump::Range& range) {
    return given ? std::optional(ByteRange{range.low(), range.high()})
                 : std::nullopt;
  };
  const MemoryDump::Stated& stated = dump.stated();
  Figures figures = {
      .bytes_in_use = range(stated.has_bytes_in_use(), stated.bytes_in_use()),
      .free_bytes = range(stated.has_free_bytes(), stated.free_bytes()),
      .largest_free_bytes =
          range(stated.has_largest_free_bytes(), stated.largest_free_bytes()),
      .padding_bytes =
          range(stated.has_padding_bytes(), stated.padding_bytes()),
      .limit_bytes = range(stated.has_limit_bytes(), stated.limit_bytes()),
      .failed_request_bytes = range(stated.has_failed_request_bytes(),
                                    stated.failed_request_bytes()),
      .room_bytes = range(stated.has_room_bytes(), stated.room_bytes()),
      .outside_bytes =
          range(stated.has_outside_bytes(), stated.outside_bytes()),
      .pool_bytes = range(stated.has_pool_bytes(), stated.pool_bytes()),
      .device_bytes = range(stated.has_device_bytes(), stated.device_bytes()),
      .device_free_bytes =
          range(stated.has_device_free_bytes(), stated.device_free_bytes()),
      .cap_bytes = range(stated.has_cap_bytes(), stated.cap_bytes()),
      .own_outside_bytes =
          range(stated.has_own_outside_bytes(), stated.own_outside_bytes()),
      .segment_bytes =
          range(stated.has_segment_bytes(), stated.segment_bytes()),
      .usable_hole_bytes =
          range(stated.has_usable_hole_bytes(), stated.usable_hole_bytes()),
      .other_stream_hole_bytes = range(stated.has_other_stream_hole_bytes(),
                                       stated.other_stream_hole_bytes()),
      .private_free_bytes =
          range(stated.has_private_free_bytes(), stated.private_free_bytes()),
  };
  if (dump.has_limit_bytes()) {
    figures.limit_bytes = ByteRange::Exactly(dump.limit_bytes());
  }
  if (dump.has_failed_request_bytes()) {
    figures.failed_request_bytes =
        ByteRange::Exactly(dump.failed_request_bytes());
  }
  if (dump.has_page_size()) figures.page_size = dump.page_size();
  if (dump.has_backing_refused()) {
    figures.backing_refused = dump.backing_refused();
  }
  return figures;
}

// TensorFlow lists no regions. One ends at a gap, and between two free chunks,
// which would otherwise have merged.
void InferRegions(State& state) {
  const auto mergeable = [](const Chunk& chunk) {
    return !chunk.in_use && !chunk.pending();
  };
  const Chunk* previous = nullptr;
  for (const Chunk& chunk : state.chunks) {
    if (!previous || previous->end() != chunk.address ||
        (mergeable(*previous) && mergeable(chunk))) {
      state.regions.push_back({.address = chunk.address});
    }
    state.regions.back().size += chunk.size;
    previous = &chunk;
  }
}

// A file that is cut between two fields still parses. The summaries come before
// the chunks and the statistics after them, so they tell.
bool ListsEveryChunk(const MemoryDump& dump) {
  absl::int128 unlisted_chunks = -dump.chunk_size();
  for (const BinSummary& bin : dump.bin_summary()) {
    unlisted_chunks += bin.total_chunks_in_bin();
  }
  absl::int128 unlisted_bytes = dump.stats().bytes_in_use();
  for (const MemChunk& chunk : dump.chunk()) {
    if (chunk.in_use()) unlisted_bytes -= chunk.size();
  }
  return unlisted_chunks <= 0 && unlisted_bytes <= 0 &&
         (dump.has_stats() || !dump.chunk().empty());
}

}  // namespace

absl::StatusOr<Contents> FromMemoryDump(const MemoryDump& dump) {
  if (dump.format_version() > kMemoryDumpVersion) {
    return absl::UnimplementedError(absl::StrFormat(
        "this MemoryDump has format version %d, and this bfc reads up to %d; "
        "use a newer bfc",
        dump.format_version(), kMemoryDumpVersion));
  }
  if (absl::Status status = CheckSigns(dump); !status.ok()) return status;

  const bool ours = dump.format_version() != 0;
  Contents contents = {.kind =
                           ours ? "bfc MemoryDump" : "TensorFlow MemoryDump"};
  State& state = contents.states.emplace_back();
  if (dump.has_allocator_name()) state.allocator_name = dump.allocator_name();
  if (!ours) {
    state.framework = Framework::kTensorFlow;
  } else if (MemoryDump::Framework_IsValid(dump.framework())) {
    state.framework = static_cast<Framework>(dump.framework());
  }
  ReadChunks(dump, state);
  if (!ours && state.regions.empty()) InferRegions(state);
  ReadStats(dump, state);
  state.stated = ReadFigures(dump);
  state.circumstances = ReadCircumstances(dump.circumstances());
  state.origin = dump.origin();
  state.failed_op_name = dump.failed_op_name();

  state.complete = !dump.incomplete() && ListsEveryChunk(dump);
  if (!state.complete && !dump.incomplete()) {
    contents.notes.emplace_back(
        "The dump is cut: its chunks do not add up to its own totals.");
    if (dump.stats().has_bytes_in_use()) {
      state.stated.bytes_in_use =
          ByteRange::Exactly(dump.stats().bytes_in_use());
    }
  }
  if (absl::Status status = ReadStacks(dump, state); !status.ok())
    return status;
  return contents;
}

}  // namespace bfc
