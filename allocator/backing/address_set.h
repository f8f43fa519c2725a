#ifndef BFC_ALLOCATOR_BACKING_ADDRESS_SET_H_
#define BFC_ALLOCATOR_BACKING_ADDRESS_SET_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

namespace bfc::internal {

struct AddressRun {
  uintptr_t begin;
  uintptr_t end;

  size_t bytes() const { return end - begin; }
};

// A set of addresses, kept as the longest possible runs.
class AddressSet {
 public:
  // Requires that none of `run` is in the set. Returns the run it is now in.
  AddressRun Add(AddressRun run);
  // Requires that all of `run` is in the set.
  void Remove(AddressRun run);
  // The start of the lowest run of at least `bytes`. Takes linear time.
  std::optional<uintptr_t> FirstFit(size_t bytes) const;

 private:
  std::map<uintptr_t, uintptr_t> begin_by_end_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_BACKING_ADDRESS_SET_H_
