#include "dump/view/pool_log.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <utility>
#include <vector>

namespace bfc::view {

void PoolLog::AddRegion(uint64_t address) {
  regions_.push_back({.address = address});
}

void PoolLog::Hold(uint64_t address, uint64_t size) {
  const Extent extent = Locate(address, size);
  uint64_t& reach = regions_[extent.region].size;
  reach = std::max(reach, extent.offset + size);
  held_.Add({.start = address, .end = address + size, .from = moment_});
}

void PoolLog::Release(uint64_t address, uint64_t size) {
  held_.Remove(address, address + size, moment_);
  pending_.Remove(address, address + size, moment_);
}

void PoolLog::SetPending(const std::vector<Chunk>& chunks) {
  std::map<uint64_t, uint64_t> end_by_start;
  for (const Chunk& chunk : chunks) {
    if (chunk.pending()) end_by_start[chunk.address] = chunk.end();
  }
  pending_.Replace(std::move(end_by_start), moment_);
}

void PoolLog::Allocated(uint64_t address, uint64_t size) {
  pending_.Remove(address, address + size, moment_);
}

Extent PoolLog::Locate(uint64_t address, uint64_t size) const {
  const auto region = std::prev(
      std::ranges::upper_bound(regions_, address, {}, &Region::address));
  return {.region = static_cast<uint32_t>(region - regions_.begin()),
          .offset = address - region->address,
          .size = size};
}

std::vector<Span> PoolLog::SpansOf(const RangeLog& log) const {
  std::vector<Span> spans;
  for (const RangeLog::Range& range : log.ranges()) {
    if (range.from == range.until) continue;
    spans.push_back({Locate(range.start, range.end - range.start), range.from,
                     range.until});
  }
  return spans;
}

}  // namespace bfc::view
