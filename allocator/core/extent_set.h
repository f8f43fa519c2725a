#ifndef BFC_ALLOCATOR_CORE_EXTENT_SET_H_
#define BFC_ALLOCATOR_CORE_EXTENT_SET_H_

#include <cstdint>
#include <vector>

#include "absl/container/btree_map.h"
#include "allocator/core/extent.h"

namespace bfc::internal {

uint64_t TotalSize(const std::vector<Extent>& extents);

// A set of addresses, kept as maximal runs so that its size follows the number
// of runs and not the bytes covered. Not thread-safe.
class ExtentSet {
 public:
  // Requires that none of `extent` is in the set.
  void Add(Extent extent);
  // Requires that all of `extent` is in the set.
  void Remove(Extent extent);

  // The parts of `window` that are in the set, and that are not, in order.
  std::vector<Extent> Present(Extent window) const;
  std::vector<Extent> Absent(Extent window) const;
  // The first address at or after `address` that is not in the set.
  uint64_t FirstAbsent(uint64_t address) const;

  uint64_t metadata_bytes() const { return begin_by_end_.size() * 32; }

 private:
  absl::btree_map<uint64_t, uint64_t> begin_by_end_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_EXTENT_SET_H_
