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
#include <cstdint>
#include <memory>
#include <set>

#include "allocator/backing/address_set.h"

namespace bfc::internal {

class HostRange {
 public:
  // Null if the system refuses.
  static std::unique_ptr<HostRange> Reserve(size_t bytes, size_t page_size);
  ~HostRange();
  HostRange(const HostRange&) = delete;
  HostRange& operator=(const HostRange&) = delete;

  uintptr_t begin() const { return mapped_.begin; }

  // These have the meanings of Pager's.
  bool Commit(AddressRun pages);
  void Release(AddressRun pages);
  bool Move(AddressRun pages, HostRange& target, uintptr_t to);

 private:
  HostRange(AddressRun mapped, bool huge);

  bool Open(AddressRun pages);
  void Vacate(AddressRun pages);
  bool MapAfresh(AddressRun run, int protection);
  void PlugHole(AddressRun run);
  bool Receive(AddressRun piece, uintptr_t to);

  bool CanAfford(size_t seams) const;
  void AddSeam(uintptr_t address);
  size_t SeamsInside(AddressRun run) const;
  void EraseSeamsInside(AddressRun run);

  const AddressRun mapped_;  // The reservation and a guard page above it.
  const bool huge_;
  uintptr_t open_end_;
  AddressSet vacant_;
  std::set<uintptr_t> seams_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_BACKING_HOST_HOST_RANGE_H_
