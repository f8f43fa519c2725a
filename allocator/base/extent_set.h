#ifndef BFC_ALLOCATOR_BASE_EXTENT_SET_H_
#define BFC_ALLOCATOR_BASE_EXTENT_SET_H_

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "allocator/base/extent.h"
#include "allocator/base/reserved_set.h"
#include "allocator/base/units.h"

namespace bfc::internal {

Bytes TotalSize(const std::vector<Extent>& extents);

// A set of addresses, kept as maximal runs so that its size follows the number
// of runs and not the bytes covered. Not thread-safe.
class ExtentSet {
 public:
  // The next `count` changes cannot throw. Without it, one that throws
  // std::bad_alloc changes nothing.
  void Reserve(size_t count = 1) { runs_.Reserve(count); }

  // Requires that none of `extent` is in the set. Returns the run it is now in.
  Extent Add(Extent extent);
  void Remove(Extent extent);

  // Calls `visit` with each part of `window` that is in the set, from the
  // highest down, while it returns true.
  template <typename Visit>
  void VisitDownwards(Extent window, Visit visit) const {
    if (window.empty()) return;
    auto run = FirstEndingAfter(window.end);
    if (run != runs_.keys().end()) ++run;
    while (run != runs_.keys().begin()) {
      --run;
      if (run->first <= window.begin) return;
      const Extent part = window.Within(ExtentOf(*run));
      if (!part.empty() && !visit(part)) return;
    }
  }
  // The parts of `window` that are in the set, and that are not, in order.
  std::vector<Extent> Present(Extent window) const;
  std::vector<Extent> Absent(Extent window) const;
  Bytes BytesIn(Extent window) const;
  // The first address at or after `address` that is not in the set.
  Address FirstAbsent(Address address) const;
  // The first address of `window` that is in the set, or else its end.
  Address FirstPresent(Extent window) const;
  // The start of the lowest run of at least `size`. Takes linear time.
  std::optional<Address> FirstFit(Bytes size) const;

  bool empty() const { return runs_.keys().empty(); }
  size_t metadata_bytes() const { return runs_.metadata_bytes(); }

 private:
  using Run = std::pair<Address, Address>;  // The end, then the beginning.

  static Extent ExtentOf(const Run& run) { return {run.second, run.first}; }
  ReservedSet<Run>::Set::const_iterator FirstEndingAfter(
      Address address) const {
    return runs_.keys().upper_bound({address, address});
  }

  ReservedSet<Run> runs_;
};

// All of them.
inline constexpr Extent kEveryAddress{Address{0}, Address{UINT64_MAX}};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_BASE_EXTENT_SET_H_
