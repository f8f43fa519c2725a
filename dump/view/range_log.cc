#include "dump/view/range_log.h"

#include <cstdint>
#include <map>

namespace bfc::view {

void RangeLog::Add(const Range& range) {
  index_by_end_[range.end] = ranges_.size();
  ranges_.push_back(range);
}

void RangeLog::Remove(uint64_t start, uint64_t end, uint64_t moment) {
  auto next = index_by_end_.upper_bound(start);
  while (next != index_by_end_.end()) {
    const Range old = ranges_[next->second];
    if (old.start >= end) return;
    ranges_[next->second].until = moment;
    next = index_by_end_.erase(next);
    if (old.start < start) {
      Add({.start = old.start, .end = start, .from = moment});
    }
    if (old.end > end) {
      Add({.start = end, .end = old.end, .from = moment});
    }
  }
}

void RangeLog::Replace(std::map<uint64_t, uint64_t> end_by_start,
                       uint64_t moment) {
  for (auto next = index_by_end_.begin(); next != index_by_end_.end();) {
    Range& range = ranges_[next->second];
    const auto same = end_by_start.find(range.start);
    if (same != end_by_start.end() && same->second == range.end) {
      end_by_start.erase(same);
      ++next;
    } else {
      range.until = moment;
      next = index_by_end_.erase(next);
    }
  }
  for (const auto& [start, end] : end_by_start) {
    Add({.start = start, .end = end, .from = moment});
  }
}

}  // namespace bfc::view
