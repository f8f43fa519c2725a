#include "dump/formats/parts/check_state.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "dump/formats/parts/limits.h"

namespace bfc {
namespace {

constexpr uint64_t kLastAddress = std::numeric_limits<uint64_t>::max();
constexpr uint64_t kMostBytes = std::numeric_limits<int64_t>::max();

template <typename Extent>
absl::Status CheckExtents(const std::vector<Extent>& extents,
                          std::string_view noun) {
  uint64_t total = 0;
  const Extent* previous = nullptr;
  for (const Extent& extent : extents) {
    if (extent.size > kLastAddress - extent.address) {
      return InconsistentStateError(absl::StrFormat(
          "the %s of %d bytes at %#x overflows the address space", noun,
          extent.size, extent.address));
    }
    if (extent.size > kMostBytes - total) {
      return InconsistentStateError(
          absl::StrFormat("the sum of the %s sizes overflows", noun));
    }
    if (previous && extent.address < previous->address + previous->size) {
      return InconsistentStateError(absl::StrFormat(
          "the %s of %d bytes at %#x overlaps the one of %d bytes at %#x", noun,
          previous->size, previous->address, extent.size, extent.address));
    }
    total += extent.size;
    previous = &extent;
  }
  return absl::OkStatus();
}

absl::Status CheckEachChunk(const State& state) {
  const bool regions_known = state.complete && !state.regions.empty();
  auto region = state.regions.begin();
  for (const Chunk& chunk : state.chunks) {
    const auto error = [&](std::string_view what) {
      return InconsistentStateError(absl::StrFormat(
          "the chunk of %d bytes at %#x %s", chunk.size, chunk.address, what));
    };
    if (chunk.size == 0) return error("is empty");
    if (chunk.in_use && chunk.requested_size > chunk.size) {
      return error(absl::StrCat("is smaller than its requested size of ",
                                chunk.requested_size));
    }
    if (!regions_known) continue;
    while (region != state.regions.end() &&
           region->address + region->size < chunk.end()) {
      ++region;
    }
    if (region == state.regions.end() || chunk.address < region->address) {
      return error("does not lie within a region");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckFigures(const Figures& figures) {
  for (const auto& range :
       {figures.bytes_in_use, figures.free_bytes, figures.largest_free_bytes,
        figures.padding_bytes, figures.limit_bytes,
        figures.failed_request_bytes, figures.room_bytes, figures.outside_bytes,
        figures.pool_bytes, figures.device_bytes, figures.device_free_bytes,
        figures.cap_bytes, figures.own_outside_bytes, figures.segment_bytes,
        figures.usable_hole_bytes, figures.other_stream_hole_bytes,
        figures.private_free_bytes}) {
    if (range && range->low > range->high) {
      return InconsistentStateError(absl::StrFormat(
          "a figure ranges from %d down to %d", range->low, range->high));
    }
  }
  if (figures.page_size == 0U) {
    return InconsistentStateError("the page size is 0");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckState(const State& state) {
  if (state.chunks.size() > kChunkLimit.most) return kChunkLimit.Exceeded();
  absl::Status status = CheckExtents(state.chunks, "chunk");
  status.Update(CheckExtents(state.regions, "region"));
  status.Update(CheckEachChunk(state));
  status.Update(CheckFigures(state.stated));
  return status;
}

void SortByAddress(State& state) {
  std::ranges::sort(state.chunks, {}, &Chunk::address);
  std::ranges::sort(state.regions, {}, &Region::address);
}

absl::Status InconsistentStateError(std::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat("inconsistent state: ", what));
}

}  // namespace bfc
