#include "allocator/base/extent_set.h"

#include <algorithm>
#include <cassert>
#include <iterator>
#include <optional>
#include <vector>

#include "allocator/base/extent.h"
#include "allocator/base/units.h"

namespace bfc::internal {

Bytes TotalSize(const std::vector<Extent>& extents) {
  Bytes total{};
  for (const Extent extent : extents) total += extent.size();
  return total;
}

Extent ExtentSet::Add(Extent extent) {
  assert(!extent.empty() && BytesIn(extent) == kNoBytes);
  Reserve();
  const auto above = FirstEndingAfter(extent.begin);
  if (above != runs_.keys().begin()) {
    if (const auto below = std::prev(above); below->first == extent.begin) {
      extent.begin = below->second;
      runs_.Erase(below);
    }
  }
  if (above != runs_.keys().end() && above->second == extent.end) {
    extent.end = above->first;
    runs_.Erase(above);
  }
  runs_.Insert({extent.end, extent.begin});
  return extent;
}

void ExtentSet::Remove(Extent extent) {
  if (extent.empty()) return;
  Reserve();
  auto run = FirstEndingAfter(extent.begin);
  while (run != runs_.keys().end() && run->second < extent.end) {
    const Extent whole = ExtentOf(*run);
    runs_.Erase(run++);
    if (whole.begin < extent.begin) runs_.Insert({extent.begin, whole.begin});
    if (extent.end < whole.end) runs_.Insert({whole.end, extent.end});
  }
}

std::vector<Extent> ExtentSet::Present(Extent window) const {
  std::vector<Extent> parts;
  VisitDownwards(window, [&](Extent part) {
    parts.push_back(part);
    return true;
  });
  std::ranges::reverse(parts);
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

Bytes ExtentSet::BytesIn(Extent window) const {
  Bytes total{};
  VisitDownwards(window, [&](Extent part) {
    total += part.size();
    return true;
  });
  return total;
}

Address ExtentSet::FirstAbsent(Address address) const {
  const auto run = FirstEndingAfter(address);
  const bool inside = run != runs_.keys().end() && run->second <= address;
  return inside ? run->first : address;
}

Address ExtentSet::FirstPresent(Extent window) const {
  const auto run = FirstEndingAfter(window.begin);
  if (run == runs_.keys().end()) return window.end;
  return std::clamp(run->second, window.begin, window.end);
}

std::optional<Address> ExtentSet::FirstFit(Bytes size) const {
  for (const auto& [end, begin] : runs_.keys()) {
    if (end - begin >= size) return begin;
  }
  return std::nullopt;
}

}  // namespace bfc::internal
