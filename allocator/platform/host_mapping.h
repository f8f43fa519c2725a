// Private anonymous mappings, so that a forked child gets its own copy.
#ifndef BFC_ALLOCATOR_PLATFORM_HOST_MAPPING_H_
#define BFC_ALLOCATOR_PLATFORM_HOST_MAPPING_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "allocator/backing/address_set.h"

namespace bfc::internal {

inline constexpr size_t kHugePageBytes = 2 << 20;

size_t SystemPageBytes();

inline void* AsPointer(uintptr_t address) {
  return reinterpret_cast<void*>(address);
}

// Maps `bytes` at a multiple of `alignment`, a power of two of at least a
// system page. `protection` and `flags` are those of mmap.
std::optional<uintptr_t> MapAligned(size_t bytes, size_t alignment,
                                    int protection, int flags);

// Asks for transparent huge pages, or forbids them.
void AdviseHugePages(AddressRun run, bool huge);

// Frees the memory and keeps the mapping.
void DropPages(AddressRun run);

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_PLATFORM_HOST_MAPPING_H_
