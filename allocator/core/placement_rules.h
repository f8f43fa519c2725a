#ifndef BFC_ALLOCATOR_CORE_PLACEMENT_RULES_H_
#define BFC_ALLOCATOR_CORE_PLACEMENT_RULES_H_

#include "allocator/base/units.h"

namespace bfc::internal {

// Where an Arena departs from exact best fit. The defaults never do.
struct PlacementRules {
  // A hole is split if what remains is at least the request, or this.
  Bytes split_bytes = kGranule;
  // Freed chunks up to this size go to the SizeCache.
  Bytes largest_cached{};
  // Requests up to this size have regions of their own, so that small buffers
  // which live long never pin the pages of large ones.
  Bytes largest_small{};
  // Sizes are rounded up to an alignment of up to this, which leaves no gaps
  // and keeps the holes aligned.
  Bytes largest_padded_alignment = kGranule;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_PLACEMENT_RULES_H_
