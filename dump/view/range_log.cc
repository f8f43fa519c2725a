#include "dump/view/range_log.h"

#include <cstdint>
#include <optional>

namespace bfc::view {

void RangeLog::Add(const Range& range) {
  index_by_end_[range.end] = ranges_.size();
  ranges_.push_back(range);
}

void RangeLog::Remove(uint64_t start, uint64_t end, uint64_t moment,
                      std::optional<uint64_t> tag) {
  auto next = index_by_end_.upper_bound(start);
  while (next != index_by_end_.end()) {
    const Range old = ranges_[next->second];
    if (old.start >= end) return;
    if (tag && old.tag != *tag) {
      ++next;
      continue;
    }
    ranges_[next->second].until = moment;
    next = index_by_end_.erase(next);
    if (old.start < start) {
      Add({.start = old.start, .end = start, .from = moment, .tag = old.tag});
    }
    if (old.end > end) {
      Add({.start = end, .end = old.end, .from = moment, .tag = old.tag});
    }
  }
}

std::optional<RangeLog::Range> RangeLog::Find(uint64_t address) const {
  const auto next = index_by_end_.upper_bound(address);
  if (next == index_by_end_.end()) return std::nullopt;
  const Range& range = ranges_[next->second];
  return range.start <= address ? std::optional(range) : std::nullopt;
}

}  // namespace bfc::view
