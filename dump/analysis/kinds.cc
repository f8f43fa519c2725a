#include "dump/analysis/kinds.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "allocator/state/provenance.h"
#include "dump/analysis/roles.h"
#include "dump/analysis/step_structure.h"
#include "dump/model/history.h"

namespace bfc {
namespace {

using enum TensorKind;
using CountBySize = absl::flat_hash_map<uint64_t, int64_t>;

// Adam keeps two tensors for each weight. More are as likely something else.
constexpr int64_t kMostStatesPerWeight = 2;

class Sorter {
 public:
  Sorter(const StepStructure& structure, History& history)
      : structure_(structure),
        history_(history),
        lives_(LifetimesOf(history)),
        buffers_(history.buffers.size()) {
    while (older_ < history.events.size() &&
           history.events[older_].kind == Event::Kind::kLiveAtStart) {
      ++older_;
    }
  }

  void Sort() && {
    SortByStack();
    FindOptimizerTemporaries();
    FindReplacedWeights();
    FindLooseActivations();
    FindGradients();
    SortUnexplained();
    DemoteLongLived();
  }

 private:
  TensorKind& Kind(uint32_t i) { return history_.buffers[i].provenance.kind; }
  uint32_t Stack(uint32_t i) const {
    return history_.buffers[i].provenance.stack;
  }
  uint64_t Size(uint32_t i) const { return history_.buffers[i].bytes; }
  const Role& RoleOf(uint32_t i) const { return structure_.roles[Stack(i)]; }
  bool IsUnexplained(uint32_t i) {
    return Kind(i) == kOther && RoleOf(i).phase == Phase::kUnknown &&
           !RoleOf(i).Has(Role::kTrainerEvaluates) &&
           !history_.buffers[i].provenance.leaked;
  }
  bool RunsModel(uint32_t i) const {
    return RoleOf(i).phase == Phase::kForward ||
           RoleOf(i).phase == Phase::kBackward;
  }

  bool DiesInBackward(uint32_t i) const {
    const auto pass =
        std::ranges::lower_bound(structure_.passes, lives_[i].death, {},
                                 &StepStructure::BackwardPass::last);
    return pass != structure_.passes.end() && pass->first < lives_[i].death;
  }

  void SortByStack() {
    for (uint32_t i = 0; i < buffers_; ++i) {
      const Phase phase = RoleOf(i).phase;
      Kind(i) = history_.buffers[i].provenance.leaked ? kOther
                : RunsModel(i)                        ? kActivations
                : phase == Phase::kMakingWeights      ? kWeights
                : phase == Phase::kHandlingGradients  ? kGradients
                : phase == Phase::kOptimizer          ? kOptimizer
                                                      : kOther;
    }
  }

  // Inputs and losses are made outside any module. They come and go once the
  // model runs, or directly follow a forward pass. What has no stack shows by
  // being used up in a backward pass.
  void FindLooseActivations() {
    for (uint32_t i = 0; i < older_; ++i) {
      if (IsUnexplained(i) && DiesInBackward(i)) Kind(i) = kActivations;
    }
    uint32_t first_run = older_;
    while (first_run < buffers_ && !RunsModel(first_run)) ++first_run;
    if (first_run == buffers_) return;
    const Stacks& stacks = *history_.stacks;
    const auto line_of = [&](uint32_t i) {
      const uint32_t call = RoleOf(i).user_call;
      return stacks.calls[call == 0 ? Stack(i) : call].frame;
    };
    std::vector<bool> passing(stacks.frames.size());
    for (uint32_t i = older_; i < buffers_; ++i) {
      if (Stack(i) != 0 && IsUnexplained(i) &&
          lives_[i].death != Lifetime::kNever &&
          lives_[i].death > lives_[first_run].birth) {
        passing[line_of(i)] = true;
      }
    }
    const absl::flat_hash_set<uint64_t> of_weights = SizesOfWeightsAlone();
    Phase latest = Phase::kUnknown;
    for (uint32_t i = older_; i < buffers_; ++i) {
      if (RoleOf(i).phase != Phase::kUnknown) latest = RoleOf(i).phase;
      if (Stack(i) != 0 && IsUnexplained(i) && !of_weights.contains(Size(i)) &&
          (passing[line_of(i)] || latest == Phase::kForward)) {
        Kind(i) = kActivations;
      }
    }
  }

  // What has such a size is a copy or an update of a weight, written by hand.
  absl::flat_hash_set<uint64_t> SizesOfWeightsAlone() {
    absl::flat_hash_set<uint64_t> sizes;
    for (uint32_t i = 0; i < buffers_; ++i) {
      if (Kind(i) == kWeights) sizes.insert(Size(i));
    }
    for (uint32_t i = 0; i < buffers_; ++i) {
      if (RoleOf(i).phase == Phase::kForward) sizes.erase(Size(i));
    }
    return sizes;
  }

  // State outlives the optimizer's step. In a step that the history's end cuts
  // short, the code tells.
  void FindOptimizerTemporaries() {
    size_t next_run = Lifetime::kNever;
    for (uint32_t i = buffers_; i-- > 0;) {
      if (RunsModel(i) && i >= older_) next_run = lives_[i].birth;
      if (Kind(i) == kOptimizer && (lives_[i].death < next_run ||
                                    RoleOf(i).Has(Role::kUpdatesInPlace))) {
        Kind(i) = kOther;
      }
    }
  }

  // `weight.data = weight.data - update` makes a new weight in the optimizer.
  void FindReplacedWeights() {
    std::optional<uint32_t> newest;
    for (const Event& event : history_.events) {
      const uint32_t i = event.buffer;
      if (event.kind == Event::Kind::kAllocate) {
        newest = i;
      } else if (newest && Kind(*newest) == kOptimizer &&
                 Size(*newest) == Size(i) &&
                 (Kind(i) == kWeights || (IsUnexplained(i) && Stack(i) != 0))) {
        Kind(i) = Kind(*newest) = kWeights;
      }
    }
  }

  // A gradient is what a backward pass leaves behind, one for each weight of
  // its size that has none yet. Unexplained tensors may be weights too.
  void FindGradients() {
    CountBySize vacancies;
    std::vector<uint32_t> made;
    auto pass = structure_.passes.begin();
    for (size_t at = 0; at < history_.events.size(); ++at) {
      const Event& event = history_.events[at];
      const uint32_t i = event.buffer;
      const bool freed = event.kind == Event::Kind::kFree;
      const bool backward = RoleOf(i).phase == Phase::kBackward;
      if (Kind(i) == kWeights || IsUnexplained(i)) {
        vacancies[Size(i)] += freed ? -1 : 1;
      } else if (backward && freed && Kind(i) == kGradients) {
        ++vacancies[Size(i)];
      } else if (backward && !freed && Kind(i) == kActivations) {
        made.push_back(i);
      }
      if (at + 1 == older_) {
        ChooseGradients(std::exchange(made, {}), older_, older_, vacancies);
      } else if (pass != structure_.passes.end() && at == pass->last) {
        ChooseGradients(std::exchange(made, {}), at + 1, pass->end, vacancies);
        ++pass;
      }
    }
  }

  // Of those live at `done`. Its last temporaries are too, but seldom at `end`.
  // By then an optimizer that allocates nothing may have come and gone.
  void ChooseGradients(std::vector<uint32_t> made, size_t done, size_t end,
                       CountBySize& vacancies) {
    std::erase_if(made, [&](uint32_t i) {
      return !lives_[i].Covers(done) || vacancies[Size(i)] <= 0;
    });
    const auto gone = [&](uint32_t i) { return !lives_[i].Covers(end); };
    const size_t missing = std::ranges::count_if(made, gone);
    if (2 * missing <= made.size()) std::erase_if(made, gone);
    std::ranges::stable_sort(made, std::ranges::greater(),
                             [&](uint32_t i) { return lives_[i].death; });
    CountBySize chosen;
    uint64_t bytes = 0;
    for (const uint32_t i : made) {
      if (vacancies[Size(i)] <= 0) continue;
      --vacancies[Size(i)];
      ++chosen[Size(i)];
      bytes += Size(i);
      Kind(i) = kGradients;
    }
    if (bytes > fullest_.bytes) fullest_ = {std::move(chosen), bytes, done};
  }

  CountBySize SizesAt(size_t moment, TensorKind kind) {
    CountBySize sizes;
    for (uint32_t i = 0; i < buffers_; ++i) {
      if (Kind(i) == kind && lives_[i].Covers(moment)) ++sizes[Size(i)];
    }
    return sizes;
  }

  // Gives `kind` to as many of `buffers` as `wanted` has of their size.
  void Claim(const std::vector<uint32_t>& buffers, CountBySize wanted,
             TensorKind kind) {
    for (const uint32_t i : buffers) {
      if (Kind(i) == kOther && wanted[Size(i)]-- > 0) Kind(i) = kind;
    }
  }

  // Tensors that are older than the recording have no stack, but their sizes
  // come in sets: the weights, and a set for each state of the optimizer.
  void SortUnexplained() {
    const size_t moment = fullest_.bytes != 0 ? fullest_.moment : older_;
    std::vector<uint32_t> lasting;
    std::vector<uint32_t> gone_by_then;
    for (uint32_t i = 0; i < buffers_; ++i) {
      if (!IsUnexplained(i)) continue;
      if (lives_[i].Covers(moment)) {
        lasting.push_back(i);
      } else if (i < older_) {
        gone_by_then.push_back(i);
      }
    }
    std::ranges::stable_sort(lasting, std::ranges::greater(),
                             [&](uint32_t i) { return lives_[i].death; });
    CountBySize weights = SizesAt(moment, kWeights);
    if (fullest_.bytes == 0) {
      // The weights have stacks, so only a backward pass went without.
      std::erase_if(lasting, [&](uint32_t i) { return Stack(i) != 0; });
      Claim(lasting, std::move(weights), kGradients);
      return;
    }
    CountBySize missing = fullest_.gradients;
    for (auto& [size, count] : missing) count -= weights[size];
    Claim(lasting, std::move(missing), kWeights);
    Claim(gone_by_then, fullest_.gradients, kGradients);

    std::erase_if(lasting, [&](uint32_t i) { return i >= older_; });
    if (!MayHaveOlderState(lasting)) return;
    for (int set = 0; set < kMostStatesPerWeight && HasWholeSet(lasting);
         ++set) {
      Claim(lasting, fullest_.gradients, kOptimizer);
    }
  }

  // An optimizer ran, and did not make its state within the history, except to
  // replace the old.
  bool MayHaveOlderState(const std::vector<uint32_t>& older) {
    bool optimizes = history_.has_steps;
    uint64_t new_state = 0;
    for (uint32_t i = 0; i < buffers_; ++i) {
      optimizes |= RoleOf(i).phase == Phase::kOptimizer;
      if (Kind(i) == kOptimizer && lives_[i].death == Lifetime::kNever) {
        new_state += Size(i);
      }
    }
    uint64_t replaced = 0;
    for (const uint32_t i : older) {
      if (lives_[i].death != Lifetime::kNever) replaced += Size(i);
    }
    return optimizes && replaced >= new_state / 2;
  }

  bool HasWholeSet(const std::vector<uint32_t>& buffers) {
    CountBySize wanted = fullest_.gradients;
    uint64_t found = 0;
    for (const uint32_t i : buffers) {
      if (Kind(i) == kOther && wanted[Size(i)]-- > 0) found += Size(i);
    }
    return found >= fullest_.bytes / 10 * 9;
  }

  // What is kept through the next turn of the loop too is no activation, unless
  // a backward pass was waiting for it.
  void DemoteLongLived() {
    std::vector<size_t> turns;
    turns.reserve(structure_.passes.size() + structure_.repeats.size());
    for (const auto& pass : structure_.passes) turns.push_back(pass.end);
    for (const auto& repeat : structure_.repeats) {
      if (repeat.number != 0) turns.push_back(repeat.begin);
    }
    for (uint32_t i = 0; i < buffers_; ++i) {
      if (Kind(i) != kActivations || RoleOf(i).Has(Role::kKeyValueCache)) {
        continue;
      }
      const auto next = std::ranges::upper_bound(turns, lives_[i].birth);
      if (turns.end() - next >= 2 && lives_[i].Covers(next[1]) &&
          !DiesInBackward(i)) {
        Kind(i) = kOther;
      }
    }
  }

  const StepStructure& structure_;
  History& history_;
  const std::vector<Lifetime> lives_;
  const uint32_t buffers_;
  uint32_t older_ = 0;  // How many were live at the start.
  // The backward pass that left the most gradients.
  struct {
    CountBySize gradients;
    uint64_t bytes = 0;
    size_t moment = 0;
  } fullest_;
};

}  // namespace

void TellKinds(const StepStructure& structure, History& history) {
  if (history.stacks) Sorter(structure, history).Sort();
}

}  // namespace bfc
