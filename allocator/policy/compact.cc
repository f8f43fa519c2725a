// policy=compact: as little memory as it can, and as fast.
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
  // A cached chunk would keep its page from going back.
  if (!options.keep_free) rules.placement.largest_cached = SizeCache::kLargest;
  // Only a page can be pinned, and a small one costs little.
  if (const Bytes page{options.page_size.value_or(0)};
      page >= Bytes{64 << 10}) {
    rules.placement.nursery_bytes = page / 8;
    rules.placement.largest_nursed = page / 128;
  }
  return rules;
}

}  // namespace bfc::internal
