#include "allocator/backing/simulated_backing.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace bfc {

uint64_t SimulatedBacking::capacity() const {
  return device_bytes_.value_or(uint64_t{1} << 40);
}

std::optional<uintptr_t> SimulatedBacking::AcquireRegion(size_t bytes) {
  if (!HasRoomFor(bytes)) return std::nullopt;
  const std::optional<uintptr_t> address = InventAddress(bytes, 256);
  if (address) held_bytes_ += bytes;
  return address;
}

void SimulatedBacking::ReleaseRegion(uintptr_t /*address*/, size_t bytes) {
  held_bytes_ -= bytes;
}

std::optional<uintptr_t> SimulatedBacking::Reserve(size_t bytes,
                                                   size_t page_size) {
  return InventAddress(bytes, page_size);
}

bool SimulatedBacking::Commit(uintptr_t /*address*/, size_t bytes) {
  if (!HasRoomFor(bytes)) return false;
  held_bytes_ += bytes;
  return true;
}

void SimulatedBacking::Release(uintptr_t /*address*/, size_t bytes) {
  held_bytes_ -= bytes;
}

bool SimulatedBacking::Move(uintptr_t /*from*/, uintptr_t /*to*/,
                            size_t /*bytes*/) {
  return true;
}

bool SimulatedBacking::HasRoomFor(size_t bytes) const {
  return !device_bytes_ || bytes <= *device_bytes_ - held_bytes_;
}

std::optional<uintptr_t> SimulatedBacking::InventAddress(size_t bytes,
                                                         size_t alignment) {
  constexpr uintptr_t kAddressEnd = uintptr_t{1} << 63;
  alignment = std::max<size_t>(alignment, 2 << 20);
  // Always leaves a gap: that is how a TensorFlow dump marks a new region.
  const uintptr_t address = (next_address_ + alignment) & ~(alignment - 1);
  if (address >= kAddressEnd || bytes > kAddressEnd - address) {
    return std::nullopt;
  }
  next_address_ = address + bytes;
  return address;
}

}  // namespace bfc
