// The policies that are best fit in an Arena, each as the rules that it sets.
#ifndef BFC_ALLOCATOR_POLICY_RULES_H_
#define BFC_ALLOCATOR_POLICY_RULES_H_

#include "allocator/base/options.h"
#include "allocator/core/placement_rules.h"
#include "allocator/growth/growth_rules.h"

namespace bfc::internal {

struct PolicyRules {
  PlacementRules placement;
  GrowthRules growth;
  // Whether every request must be placed in one and the same arena.
  bool one_arena = false;
};

inline bool NeedsOneArena(const Options& options) {
  return options.policy == Policy::kTensorFlow ||
         options.growth == Growth::kFixed;
}

// These take resolved options.
PolicyRules CompactRules(const Options& options);
PolicyRules TensorFlowRules(const Options& options);

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_POLICY_RULES_H_
