#ifndef BFC_ALLOCATOR_BACKING_SIMULATED_BACKING_H_
#define BFC_ALLOCATOR_BACKING_SIMULATED_BACKING_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "allocator/backing/backing.h"

namespace bfc {

// Invents rising addresses and touches nothing. Subclass it to add streams or
// refusals.
class SimulatedBacking : public Backing, public Pager {
 public:
  // Refuses to hold more than `device_bytes`, if given. Otherwise it reports a
  // capacity of 1 TiB and goes along with any larger limit.
  explicit SimulatedBacking(std::optional<uint64_t> device_bytes = std::nullopt)
      : device_bytes_(device_bytes) {}

  uint64_t capacity() const override;
  bool host_accessible() const override { return false; }
  std::optional<uintptr_t> AcquireRegion(size_t bytes) override;
  void ReleaseRegion(uintptr_t address, size_t bytes) override;
  Pager* pager() override { return this; }

  size_t granularity() const override { return 256; }
  std::optional<uintptr_t> Reserve(size_t bytes, size_t page_size) override;
  void Unreserve(uintptr_t /*address*/, size_t /*bytes*/) override {}
  bool Commit(uintptr_t address, size_t bytes) override;
  void Release(uintptr_t address, size_t bytes) override;
  bool Move(uintptr_t from, uintptr_t to, size_t bytes) override;
  bool Carry(uintptr_t from, uintptr_t to, size_t bytes) override {
    return Move(from, to, bytes);
  }

  uint64_t held_bytes() const { return held_bytes_; }

 private:
  bool HasRoomFor(size_t bytes) const;
  std::optional<uintptr_t> InventAddress(size_t bytes, size_t alignment);

  std::optional<uint64_t> device_bytes_;
  uint64_t held_bytes_ = 0;
  uintptr_t next_address_ = uintptr_t{1} << 40;
};

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BACKING_SIMULATED_BACKING_H_
