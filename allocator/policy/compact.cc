// policy=compact: as little memory as it can, and as fast.
#include <cstdint>

#include "allocator/base/options.h"
#include "allocator/base/units.h"
#include "allocator/core/size_cache.h"
#include "allocator/policy/rules.h"

namespace bfc::internal {

PolicyRules CompactRules(const Options& options) {
  PolicyRules rules = {
      .placement = {.largest_padded_alignment = Bytes{4096}},
      .growth = {.growth = *options.growth},
      .one_arena = NeedsOneArena(options),
  };
  // Where little may be kept, the cache would be emptied at every turn.
  if (options.keep_free.value_or(UINT64_MAX) >= 64 << 20) {
    rules.placement.largest_cached = SizeCache::kLargest;
  }
  // Only a page can be pinned, and a small one costs little.
  if (const Bytes page{options.page_size.value_or(0)};
      page >= Bytes{64 << 10}) {
    rules.placement.largest_small = page / 2;
  }
  return rules;
}

}  // namespace bfc::internal
