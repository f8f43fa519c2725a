#include "allocator/core/extent_set.h"

#include <cstdint>
#include <vector>

#include "allocator/core/extent.h"

namespace bfc::internal {

uint64_t TotalSize(const std::vector<Extent>& extents) {
  uint64_t total = 0;
  for (const Extent extent : extents) total += extent.size();
  return total;
}

void ExtentSet::Add(Extent extent) {
  if (auto below = begin_by_end_.find(extent.begin);
      below != begin_by_end_.end()) {
    extent.begin = below->second;
    begin_by_end_.erase(below);
  }
  auto above = begin_by_end_.upper_bound(extent.end);
  if (above != begin_by_end_.end() && above->second == extent.end) {
    above->second = extent.begin;
  } else {
    begin_by_end_.emplace(extent.end, extent.begin);
  }
}

void ExtentSet::Remove(Extent extent) {
  auto run = begin_by_end_.lower_bound(extent.end);
  const uint64_t run_begin = run->second;
  if (run->first == extent.end) {
    begin_by_end_.erase(run);
  } else {
    run->second = extent.end;
  }
  if (run_begin < extent.begin) begin_by_end_.emplace(extent.begin, run_begin);
}

std::vector<Extent> ExtentSet::Present(Extent window) const {
  std::vector<Extent> parts;
  if (window.empty()) return parts;
  for (auto run = begin_by_end_.upper_bound(window.begin);
       run != begin_by_end_.end() && run->second < window.end; ++run) {
    parts.push_back(window.Within({run->second, run->first}));
  }
  return parts;
}

std::vector<Extent> ExtentSet::Absent(Extent window) const {
  std::vector<Extent> parts;
  for (const Extent present : Present(window)) {
    if (window.begin < present.begin) {
      parts.push_back({window.begin, present.begin});
    }
    window.begin = present.end;
  }
  if (!window.empty()) parts.push_back(window);
  return parts;
}

uint64_t ExtentSet::FirstAbsent(uint64_t address) const {
  const auto run = begin_by_end_.upper_bound(address);
  const bool inside = run != begin_by_end_.end() && run->second <= address;
  return inside ? run->first : address;
}

}  // namespace bfc::internal
