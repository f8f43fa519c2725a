#ifndef BFC_ALLOCATOR_GROWTH_GROWTH_RULES_H_
#define BFC_ALLOCATOR_GROWTH_GROWTH_RULES_H_

#include <cstdint>

#include "allocator/base/options.h"
#include "allocator/base/units.h"

namespace bfc::internal {

// How a Grower gets memory.
struct GrowthRules {
  Growth growth = Growth::kPaged;
  // Whether regions make way for one that is needed, and are asked for down to
  // the very size of the request.
  bool frugal_regions = true;
  // The first range of addresses, if less than four times the limit will do.
  Bytes first_range = kMaxBytes;
  // The most pages that come and go as one, or none if they do so singly.
  Bytes largest_block{};
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_GROWTH_GROWTH_RULES_H_
