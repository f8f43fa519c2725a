#include "dump/view/pool_log.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

namespace bfc::view {

void PoolLog::NextMoment() {
  for (const StreamEvents::Event event : std::exchange(ended_waits_, {})) {
    const auto tag = static_cast<uint64_t>(event);
    const Wait wait = waits_.extract(tag).mapped();
    pending_.Remove(wait.start, wait.end, moment_, tag);
  }
  ++moment_;
}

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
}

void PoolLog::BeginWait(StreamEvents::Event event, Stream stream) {
  unclaimed_wait_ = static_cast<uint64_t>(event);
  waits_[*unclaimed_wait_] = {.stream = stream};
}

void PoolLog::Allocated(uint64_t address, uint64_t size) {
  pending_.Remove(address, address + size, moment_);
}

void PoolLog::Freed(uint64_t address, uint64_t size) {
  const std::optional<uint64_t> tag = std::exchange(unclaimed_wait_, {});
  if (!tag) return;
  Wait& wait = waits_.at(*tag);
  wait.start = address;
  wait.end = address + size;
  // Pending neighbours of one stream merge, and wait for the later event.
  for (const uint64_t beside : {address - 1, address + size}) {
    const std::optional<RangeLog::Range> neighbour = pending_.Find(beside);
    if (!neighbour || waits_.at(neighbour->tag).stream != wait.stream) continue;
    wait.start = std::min(wait.start, neighbour->start);
    wait.end = std::max(wait.end, neighbour->end);
  }
  pending_.Remove(wait.start, wait.end, moment_);
  pending_.Add(
      {.start = wait.start, .end = wait.end, .from = moment_, .tag = *tag});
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
