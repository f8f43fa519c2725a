// One reserved range of host addresses, whose pages come, go and move.
//
// Linux limits a process's number of mappings, so two things keep them few:
// - Protection does not follow pages. The range is open (writable) up to its
//   highest committed page, and a released page below that is merely empty.
// - Moved pages stay a mapping of their own. The range notes each seam that
//   this may leave, and maps a vacant stretch afresh to erase the seams in it.
//   All ranges of the process share one budget of seams; past it, moves are
//   refused until releases have erased some.
#ifndef BFC_ALLOCATOR_BACKING_HOST_HOST_RANGE_H_
#define BFC_ALLOCATOR_BACKING_HOST_HOST_RANGE_H_

#include <cstddef>
#include <memory>
#include <set>

#include "allocator/base/extent.h"
#include "allocator/base/extent_set.h"
#include "allocator/base/units.h"

namespace bfc::internal {

class HostRange {
 public:
  // Null if the system refuses.
  static std::unique_ptr<HostRange> Reserve(Bytes size, Bytes page_size);
  ~HostRange();
  HostRange(const HostRange&) = delete;
  HostRange& operator=(const HostRange&) = delete;

  Address begin() const { return mapped_.begin; }

  // These have the meanings of Pager's. All but Release() may throw
  // std::bad_alloc, changing nothing.
  bool Commit(Extent pages);
  void Release(Extent pages);
  bool Move(Extent pages, HostRange& target, Address to);
  bool Carry(Extent pages, HostRange& target, Address to);

 private:
  explicit HostRange(bool huge) : huge_(huge) {}

  // From `begin` to the next seam, within `pages`.
  Extent PieceAt(Address begin, Extent pages) const;
  bool Open(Extent pages);
  void Vacate(Extent pages);
  bool MapAfresh(Extent run, int protection);
  void MendAfterFailure(Extent run);
  bool PlugHole(Extent run);
  bool Receive(Extent piece, Address to);

  bool CanAfford(size_t seams) const;
  void AddSeams(Extent run);
  void AddSeam(Address address);
  size_t SeamsInside(Extent run) const;
  void EraseSeamsInside(Extent run);

  Extent mapped_;  // The reservation and a guard page above it.
  const bool huge_;
  Address open_end_{};
  ExtentSet vacant_;  // May lack some, if the host ran out of memory.
  // Unmapped by a failed call, and not yet got back. Something else may be
  // mapped there by now, so these addresses are never touched.
  ExtentSet holes_;
  std::set<Address> seams_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_BACKING_HOST_HOST_RANGE_H_
