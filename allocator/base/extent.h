#ifndef BFC_ALLOCATOR_BASE_EXTENT_H_
#define BFC_ALLOCATOR_BASE_EXTENT_H_

#include <algorithm>

#include "allocator/base/units.h"

namespace bfc::internal {

// The addresses [begin, end).
struct Extent {
  Address begin{};
  Address end{};

  static constexpr Extent At(Address begin, Bytes size) {
    return {begin, begin + size};
  }

  constexpr bool empty() const { return end <= begin; }
  constexpr Bytes size() const { return empty() ? kNoBytes : end - begin; }
  constexpr bool Contains(Address address) const {
    return begin <= address && address < end;
  }
  constexpr Extent Within(Extent other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  constexpr Extent PagesTouched(Bytes page_size) const {
    return {RoundDown(begin, page_size), RoundUp(end, page_size)};
  }
  constexpr Extent PagesInside(Bytes page_size) const {
    return {RoundUp(begin, page_size), RoundDown(end, page_size)};
  }
  bool operator==(const Extent&) const = default;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_BASE_EXTENT_H_
