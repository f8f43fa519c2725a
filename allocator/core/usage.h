#ifndef BFC_ALLOCATOR_CORE_USAGE_H_
#define BFC_ALLOCATOR_CORE_USAGE_H_

#include <array>
#include <cstdint>

namespace bfc::internal {

// What one arena has handed out.
struct Usage {
  static constexpr uint64_t kRemembered = 256;

  void NoteAllocation(uint64_t size, uint64_t requested) {
    ++allocations;
    bytes_in_use += size;
    requested_bytes += requested;
    recent_bytes_in_use[++actions % kRemembered] = bytes_in_use;
  }
  void NoteFree(uint64_t size, uint64_t requested) {
    bytes_in_use -= size;
    requested_bytes -= requested;
    recent_bytes_in_use[++actions % kRemembered] = bytes_in_use;
  }

  uint64_t bytes_in_use = 0;
  // Both count up from the arena's first serial number.
  uint64_t allocations = 0;
  uint64_t requested_bytes = 0;
  uint64_t largest_alloc_size = 0;
  uint64_t actions = 0;
  // After each of the latest actions.
  std::array<uint64_t, kRemembered> recent_bytes_in_use = {};
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_USAGE_H_
