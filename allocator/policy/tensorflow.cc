// policy=tensorflow: every placement equal to TensorFlow 2.19's.
#include "allocator/base/options.h"
#include "allocator/base/units.h"
#include "allocator/policy/rules.h"

namespace bfc::internal {

PolicyRules TensorFlowRules(const Options& options) {
  return {.placement = {.split_bytes = Bytes{128 << 20}},
          .growth = {.growth = *options.growth, .frugal_regions = false},
          .one_arena = NeedsOneArena(options)};
}

}  // namespace bfc::internal
