// Private anonymous mappings, so that a forked child gets its own copy.
#ifndef BFC_ALLOCATOR_BACKING_HOST_HOST_MAPPING_H_
#define BFC_ALLOCATOR_BACKING_HOST_HOST_MAPPING_H_

#include <optional>

#include "allocator/base/extent.h"
#include "allocator/base/units.h"
#include "allocator/platform/system.h"

namespace bfc::internal {

inline constexpr Bytes kHugePage{kHugePageBytes};

Bytes SystemPage();

// Maps `size` at a multiple of `alignment`, a power of two of at least a system
// page. `protection` and `flags` are those of mmap.
std::optional<Address> MapAligned(Bytes size, Bytes alignment, int protection,
                                  int flags);
void Unmap(Extent run);

// Asks for transparent huge pages, or forbids them.
void AdviseHugePages(Extent run, bool huge);

// Frees the memory and keeps the mapping.
void DropPages(Extent run);

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_BACKING_HOST_HOST_MAPPING_H_
