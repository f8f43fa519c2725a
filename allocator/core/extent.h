// Arithmetic on addresses and sizes.
#ifndef BFC_ALLOCATOR_CORE_EXTENT_H_
#define BFC_ALLOCATOR_CORE_EXTENT_H_

#include <algorithm>
#include <cstdint>

namespace bfc::internal {

// Every chunk's address and size is a multiple of this.
inline constexpr uint64_t kGranule = 256;
// The largest size, alignment or limit. Sums of a few cannot overflow.
inline constexpr uint64_t kMaxBytes = uint64_t{1} << 60;

// `unit` is a power of two.
constexpr uint64_t RoundDown(uint64_t value, uint64_t unit) {
  return value & ~(unit - 1);
}
constexpr uint64_t RoundUp(uint64_t value, uint64_t unit) {
  return RoundDown(value + unit - 1, unit);
}

// The addresses [begin, end).
struct Extent {
  uint64_t begin = 0;
  uint64_t end = 0;

  constexpr bool empty() const { return end <= begin; }
  constexpr uint64_t size() const { return empty() ? 0 : end - begin; }
  constexpr bool Contains(uint64_t address) const {
    return begin <= address && address < end;
  }
  constexpr Extent Within(Extent other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  constexpr Extent PagesTouched(uint64_t page_size) const {
    return {RoundDown(begin, page_size), RoundUp(end, page_size)};
  }
  constexpr Extent PagesInside(uint64_t page_size) const {
    return {RoundUp(begin, page_size), RoundDown(end, page_size)};
  }
  bool operator==(const Extent&) const = default;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_EXTENT_H_
