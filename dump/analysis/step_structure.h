// The loops of the program behind a history.
#ifndef BFC_DUMP_ANALYSIS_STEP_STRUCTURE_H_
#define BFC_DUMP_ANALYSIS_STEP_STRUCTURE_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "dump/analysis/roles.h"
#include "dump/model/history.h"

namespace bfc {

// Moments are indices into History::events.
struct StepStructure {
  struct BackwardPass {
    size_t first = 0;  // Its first and last allocations.
    size_t last = 0;
    size_t end = 0;  // The next allocation, or the end of the history.
  };
  struct Step {
    size_t begin = 0;  // An allocation.
    int64_t number = 0;
  };

  std::vector<Role> roles;  // By stack.
  std::vector<BackwardPass> passes;
  // The file's own steps, or else one for each backward pass.
  std::vector<Step> steps;
  // The turns of a loop that runs from after those to the end, as an evaluation
  // does. It is found by an allocation that comes back.
  std::vector<Step> repeats;

  const Role& RoleOf(const Buffer& buffer) const {
    return roles[buffer.provenance.stack];
  }
};

// Takes time linear in the events.
StepStructure FindStepStructure(const History& history);

struct Lifetime {
  static constexpr size_t kNever = std::numeric_limits<size_t>::max();

  size_t birth = 0;
  size_t death = kNever;

  // Whether it is live just before that event.
  bool Covers(size_t moment) const { return birth < moment && moment <= death; }
};

// One for each buffer.
std::vector<Lifetime> LifetimesOf(const History& history);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_STEP_STRUCTURE_H_
