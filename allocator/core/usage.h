#ifndef BFC_ALLOCATOR_CORE_USAGE_H_
#define BFC_ALLOCATOR_CORE_USAGE_H_

#include <array>
#include <cassert>
#include <cstdint>

#include "allocator/base/shared_field.h"
#include "allocator/base/units.h"

namespace bfc::internal {

// What one arena has handed out.
struct Usage {
  static constexpr uint64_t kRemembered = 256;

  // These return the action's count.
  uint64_t NoteAllocation(Bytes size, Bytes requested) {
    ++allocations;
    requested_bytes += requested;
    return Note(bytes_in_use + size);
  }
  uint64_t NoteFree(Bytes size, Bytes requested) {
    assert(requested <= requested_bytes && size <= bytes_in_use);
    requested_bytes -= requested;
    return Note(bytes_in_use - size);
  }

  Bytes bytes_in_use{};
  // Both count up from the arena's first serial number.
  uint64_t allocations = 0;
  Bytes requested_bytes{};
  Bytes largest_alloc_size{};
  uint64_t actions = 0;  // A shared field.
  // After each of the latest actions.
  std::array<Bytes, kRemembered> recent_bytes_in_use = {};

 private:
  uint64_t Note(Bytes in_use) {
    const uint64_t action = actions + 1;
    Publish(actions, action);
    recent_bytes_in_use[action % kRemembered] = bytes_in_use = in_use;
    return action;
  }
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_USAGE_H_
