#include "dump/analysis/step_structure.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "dump/analysis/roles.h"
#include "dump/model/history.h"

namespace bfc {
namespace {

std::vector<StepStructure::BackwardPass> FindPasses(
    const History& history, const StepStructure& structure) {
  std::vector<StepStructure::BackwardPass> passes;
  const size_t end = history.events.size();
  bool open = false;
  // A wrapper of backward() may allocate before PyTorch starts the pass, as
  // Accelerate's does to scale the loss.
  bool started = false;
  bool ran = false;
  for (size_t i = 0; i < end; ++i) {
    const Event& event = history.events[i];
    if (event.kind != Event::Kind::kAllocate) continue;
    const Role& role = structure.RoleOf(history.buffers[event.buffer]);
    if (role.phase == Phase::kBackward) {
      const bool starts = role.Has(Role::kStartsBackward);
      if (!open || (starts && ran)) {
        if (open) passes.back().end = std::min(passes.back().end, i);
        passes.push_back({.first = i});
        started = false;
      }
      ran = started && !starts;
      started |= starts;
      open = true;
      passes.back().last = i;
      passes.back().end = end;
    } else if (open) {
      passes.back().end = std::min(passes.back().end, i);
      // Anything else may be a hook, after which the pass goes on.
      open = role.phase != Phase::kForward;
    }
  }
  return passes;
}

std::vector<StepStructure::Step> FindSteps(const History& history,
                                           const StepStructure& structure) {
  std::vector<StepStructure::Step> steps;
  absl::flat_hash_set<int64_t> seen;
  for (size_t i = 0; i < history.events.size(); ++i) {
    // TensorFlow's step ids are in no order, and may interleave.
    const Event& event = history.events[i];
    if (event.kind == Event::Kind::kAllocate &&
        seen.insert(event.step).second) {
      steps.push_back({i, event.step});
    }
  }
  if (steps.size() != 1) return steps;
  for (const StepStructure::BackwardPass& pass : structure.passes) {
    if (pass.end == history.events.size()) break;
    steps.push_back({pass.end, steps.back().number + 1});
  }
  return steps;
}

// Looks for the loop in the events from `begin` on.
class RepeatFinder {
 public:
  RepeatFinder(const History& history, const StepStructure& structure,
               size_t begin)
      : history_(history), structure_(structure), begin_(begin) {}

  std::vector<StepStructure::Step> Find() && {
    Count();
    const std::optional<Mark> mark = BestMark();
    if (!mark) return {};
    const Occurrences& seen = occurrences_.at(*mark);
    std::vector<StepStructure::Step> repeats;
    size_t allocations = 0;
    size_t frees = 0;
    for (size_t i = seen.first; i <= seen.last; ++i) {
      const Event& event = history_.events[i];
      if (event.kind == Event::Kind::kFree) {
        ++frees;
        continue;
      }
      allocations += i != seen.last;
      const auto marks = MarksOf(history_.buffers[event.buffer]);
      if (marks[0] == *mark || marks[1] == *mark) {
        repeats.push_back({i, static_cast<int64_t>(repeats.size())});
        // The first turn also makes workspaces, which stay.
        if (repeats.size() == 2) {
          allocations = 1;
          frees = 0;
        }
      }
    }
    // A loop that hardly frees is filling something on purpose.
    if (2 * frees + 2 < repeats.size()) return {};
    if (history_.stacks && !seen.in_model) return repeats;
    // It may be a loop over layers, which keep much for the backward pass.
    const size_t kept = allocations - std::min(allocations, frees);
    const bool keeps_little =
        4 * kept <= allocations ||
        (kept + 2 <= repeats.size() && 2 * kept < allocations);
    return keeps_little ? repeats : std::vector<StepStructure::Step>();
  }

 private:
  // What tells one allocation of a turn from the others.
  using Mark = std::pair<uint32_t, uint64_t>;
  static constexpr Mark kNoMark = {UINT32_MAX, 0};
  struct Occurrences {
    size_t count = 0;
    size_t first = 0;
    size_t last = 0;
    bool in_model = false;
  };

  // Its stack with and without its size, since one stack may serve a whole
  // layer and sizes may vary. With no stacks, its name and size.
  std::array<Mark, 2> MarksOf(const Buffer& buffer) const {
    const uint32_t stack = buffer.provenance.stack;
    if (!history_.stacks) return {Mark(buffer.name, buffer.bytes), kNoMark};
    return {Mark(stack, 0),
            structure_.roles[stack].Has(Role::kInModel) && buffer.bytes != 0
                ? Mark(stack, buffer.bytes)
                : kNoMark};
  }

  void Count() {
    for (size_t i = begin_; i < history_.events.size(); ++i) {
      const Event& event = history_.events[i];
      if (event.kind != Event::Kind::kAllocate) continue;
      last_allocation_ = i;
      const Buffer& buffer = history_.buffers[event.buffer];
      const Role& role = structure_.RoleOf(buffer);
      if (role.phase != Phase::kUnknown && role.phase != Phase::kForward) {
        continue;
      }
      const bool in_model = role.Has(Role::kInModel);
      if (in_model && !first_in_model_) first_in_model_ = MarksOf(buffer)[0];
      if (role.Has(Role::kCheckpointed)) continue;
      for (const Mark& mark : MarksOf(buffer)) {
        if (mark == kNoMark) continue;
        Occurrences& seen = occurrences_[mark];
        seen = {seen.count + 1, seen.count == 0 ? i : seen.first, i, in_model};
      }
    }
  }

  // Whether it goes on coming back until the history ends.
  bool Recurs(const Occurrences& seen) const {
    const size_t fewest = history_.stacks ? 4 : 8;
    return seen.count >= fewest &&
           last_allocation_ - seen.last <=
               3 * (seen.last - seen.first) / (seen.count - 1);
  }

  std::optional<Mark> BestMark() const {
    // If the way into the model was taken only once, its loop is over layers.
    const auto entrance = first_in_model_ ? occurrences_.find(*first_in_model_)
                                          : occurrences_.end();
    const bool model_reruns =
        entrance != occurrences_.end() && Recurs(entrance->second);
    const auto qualifies = [&](const Occurrences& seen) {
      return Recurs(seen) && (!seen.in_model || model_reruns);
    };
    size_t longest = 0;
    for (const auto& [mark, seen] : occurrences_) {
      if (qualifies(seen)) longest = std::max(longest, seen.last - seen.first);
    }
    // The rarest belongs to the outermost loop.
    const auto rank = [](const Occurrences& seen) {
      return std::tuple(seen.in_model, seen.count, seen.first);
    };
    std::optional<Mark> best;
    for (const auto& [mark, seen] : occurrences_) {
      if (qualifies(seen) && 4 * (seen.last - seen.first) >= 3 * longest &&
          (!best || rank(seen) < rank(occurrences_.at(*best)))) {
        best = mark;
      }
    }
    return best;
  }

  const History& history_;
  const StepStructure& structure_;
  const size_t begin_;
  absl::flat_hash_map<Mark, Occurrences> occurrences_;
  std::optional<Mark> first_in_model_;
  size_t last_allocation_ = 0;
};

}  // namespace

StepStructure FindStepStructure(const History& history) {
  StepStructure structure = {.roles = RolesOf(history.stacks.get())};
  structure.passes = FindPasses(history, structure);
  structure.steps = FindSteps(history, structure);
  if (structure.steps.empty()) return structure;

  size_t begin = structure.steps.back().begin;
  if (!structure.passes.empty()) {
    begin = std::max(begin, structure.passes.back().end);
  }
  // Without stacks, only its length tells a loop from one more step.
  const size_t usual = structure.steps.size() > 1 && !history.stacks
                           ? begin / (structure.steps.size() - 1)
                           : 0;
  if (history.events.size() - begin > 2 * usual) {
    structure.repeats = RepeatFinder(history, structure, begin).Find();
  }
  return structure;
}

std::vector<Lifetime> LifetimesOf(const History& history) {
  std::vector<Lifetime> lifetimes(history.buffers.size());
  for (size_t i = 0; i < history.events.size(); ++i) {
    const Event& event = history.events[i];
    Lifetime& life = lifetimes[event.buffer];
    (event.kind == Event::Kind::kFree ? life.death : life.birth) = i;
  }
  return lifetimes;
}

}  // namespace bfc
