// What a program was doing, as far as a call stack alone can say.
#ifndef BFC_DUMP_ANALYSIS_ROLES_H_
#define BFC_DUMP_ANALYSIS_ROLES_H_

#include <cstdint>
#include <vector>

#include "allocator/state/provenance.h"

namespace bfc {

enum class Phase : uint8_t {
  kUnknown,
  kMakingWeights,  // Building, loading, moving or gathering a model.
  kForward,
  kBackward,           // With any forward pass that it repeats.
  kHandlingGradients,  // Gathering them in buckets, or clipping them.
  kOptimizer,
};

struct Role {
  // Each holds for the calls beneath the frame that sets it.
  enum Trait : uint8_t {
    kInModel = 1 << 0,  // Where a loop is more likely over layers than batches.
    kStartsBackward = 1 << 1,
    kLoss = 1 << 2,
    kCheckpointed = 1 << 3,
    kKeyValueCache = 1 << 4,
    kUpdatesInPlace = 1 << 5,  // Code of an optimizer that keeps no new state.
    kInBackward = 1 << 6,      // In that pass, or in a hook that it runs.
    kTrainerEvaluates = 1 << 7,
  };

  Phase phase = Phase::kUnknown;
  uint8_t traits = 0;
  uint32_t user_call = 0;  // The innermost in the user's code, or 0.

  bool Has(Trait trait) const { return (traits & trait) != 0; }
};

// One for each stack. With no stacks, only that of the unknown one.
std::vector<Role> RolesOf(const Stacks* stacks);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_ROLES_H_
