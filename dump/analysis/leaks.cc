#include "dump/analysis/leaks.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "dump/analysis/roles.h"
#include "dump/analysis/stack_names.h"
#include "dump/analysis/step_structure.h"
#include "dump/model/history.h"

namespace bfc {
namespace {

// Weights, gradients and optimiser state pile up over the first few steps of a
// healthy job, so fewer rises than this prove nothing.
constexpr size_t kFewestRises = 3;
// This many are telling even if they began late.
constexpr size_t kManyRises = 8;

// The latest stretch of steps in which one source's live bytes never fell.
// Steps are counted from 0 in order of appearance.
struct Climb {
  uint64_t live = 0;
  uint64_t at_last_step_end = 0;
  size_t buffers = 0;
  size_t buffers_at_last_step_end = 0;
  size_t first_buffers = 0;
  size_t rises = 0;
  size_t first_step = 0;  // The one before the first rise.
  uint64_t first_bytes = 0;
  size_t last_rise = 0;

  void EndStep(size_t step) {
    if (live < at_last_step_end) rises = 0;
    if (live > at_last_step_end && step > 0) {
      if (rises++ == 0) {
        first_step = step - 1;
        first_bytes = at_last_step_end;
        first_buffers = buffers_at_last_step_end;
      }
      last_rise = step;
    }
    at_last_step_end = live;
    buffers_at_last_step_end = buffers;
  }

  // Otherwise a larger tensor takes the place of the last, as with torch.cat.
  bool PilesUp() const { return buffers_at_last_step_end > first_buffers; }

  // It rose for long, and has not levelled off: the last rise is no longer ago
  // than rises usually are apart.
  bool IsLeak(size_t steps) const {
    if (rises < kFewestRises) return false;
    const size_t span = last_rise - first_step;
    const size_t usual_gap = (span + rises - 1) / rises;
    // A few batches in a row may be longer by chance.
    return steps - 1 - last_rise <= usual_gap &&
           (rises >= kManyRises ||
            (PilesUp() && 2 * (steps - first_step) >= steps));
  }
};

// Frees after the last allocation are the program tidying up, which would hide
// what it had been keeping.
size_t EventsBeforeShutdown(const History& history) {
  size_t end = history.events.size();
  while (end > 0 && history.events[end - 1].kind == Event::Kind::kFree) --end;
  return end;
}

// A source of memory is an operator, at one line of the user's code.
struct Sources {
  std::vector<uint32_t> of_buffer;
  std::vector<uint32_t> first_buffer;  // By source.
};

Sources SourcesOf(const History& history, const StepStructure& structure) {
  Sources sources;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> numbers;
  for (const Buffer& buffer : history.buffers) {
    const uint32_t call = structure.RoleOf(buffer).user_call;
    const uint32_t line = call == 0 ? 0 : history.stacks->calls[call].frame + 1;
    const auto [entry, added] =
        numbers.try_emplace({buffer.name, line}, numbers.size());
    if (added) sources.first_buffer.push_back(sources.of_buffer.size());
    sources.of_buffer.push_back(entry->second);
  }
  return sources;
}

// Follows every source through one loop.
class Loop {
 public:
  Loop(const History& history, const StepStructure& structure,
       const Sources& sources, std::span<const StepStructure::Step> steps)
      : history_(history),
        structure_(structure),
        sources_(sources),
        steps_(steps),
        climbs_(sources.first_buffer.size()) {
    if (steps.size() <= kFewestRises || history.frees_unknown) return;
    const size_t end = EventsBeforeShutdown(history);
    for (size_t i = 0; i < end; ++i) {
      if (whole_steps_ + 1 < steps.size() &&
          steps[whole_steps_ + 1].begin == i) {
        EndStep();
      }
      Change(history.events[i]);
    }
    // The last step may have been cut short, with its temporaries still live,
    // or have freed everything. It is left out unless the history is too short
    // to spare it.
    if (whole_steps_ == kFewestRises && !history.died) {
      for (size_t i = end; i < history.events.size(); ++i) {
        Change(history.events[i]);
      }
      EndStep();
    }
  }

  bool Leaks(uint32_t source) const {
    const Climb& climb = climbs_[source];
    if (!climb.IsLeak(whole_steps_)) return false;
    // A model's cache of keys and values is meant to grow with each token.
    return climb.PilesUp() ||
           !structure_.RoleOf(FirstOf(source)).Has(Role::kKeyValueCache);
  }

  Leak Describe(uint32_t source) const {
    const Climb& climb = climbs_[source];
    const Buffer& buffer = FirstOf(source);
    const uint64_t gain = climb.at_last_step_end - climb.first_bytes;
    return {
        .name = history_.names[buffer.name],
        .first_step = steps_[climb.first_step].number,
        .last_step = steps_[climb.last_rise].number,
        .first_bytes = climb.first_bytes,
        .last_bytes = climb.at_last_step_end,
        .bytes_per_step = gain / (climb.last_rise - climb.first_step),
        .line = history_.stacks
                    ? SiteOf(*history_.stacks, buffer.provenance.stack).line
                    : "",
    };
  }

  // Whether a buffer that lives between these events is part of a leak.
  bool Holds(uint32_t buffer, size_t birth, size_t death) const {
    const uint32_t source = sources_.of_buffer[buffer];
    if (!Leaks(source)) return false;
    const Climb& climb = climbs_[source];
    // What was there before the climb is more of the same if it has the same
    // line. With only an operator in common, it may be the weights.
    if (history_.buffers[buffer].provenance.stack == 0 &&
        birth < steps_[climb.first_step + 1].begin) {
      return false;
    }
    if (!climb.PilesUp()) return true;
    return birth < steps_.back().begin && death > steps_.back().begin;
  }

 private:
  const Buffer& FirstOf(uint32_t source) const {
    return history_.buffers[sources_.first_buffer[source]];
  }

  void Change(const Event& event) {
    const uint32_t source = sources_.of_buffer[event.buffer];
    const uint64_t bytes = history_.buffers[event.buffer].bytes;
    const bool freed = event.kind == Event::Kind::kFree;
    Climb& climb = climbs_[source];
    climb.live = freed ? climb.live - bytes : climb.live + bytes;
    climb.buffers = freed ? climb.buffers - 1 : climb.buffers + 1;
    changed_.push_back(source);
  }

  // Visits only the sources that changed.
  void EndStep() {
    for (const uint32_t source : changed_)
      climbs_[source].EndStep(whole_steps_);
    changed_.clear();
    ++whole_steps_;
  }

  const History& history_;
  const StepStructure& structure_;
  const Sources& sources_;
  const std::span<const StepStructure::Step> steps_;
  std::vector<Climb> climbs_;
  std::vector<uint32_t> changed_;
  size_t whole_steps_ = 0;
};

}  // namespace

std::vector<Leak> FindLeaks(const History& history) {
  const StepStructure structure = FindStepStructure(history);
  const Sources sources = SourcesOf(history, structure);
  const Loop steps(history, structure, sources, structure.steps);
  const Loop repeats(history, structure, sources, structure.repeats);
  std::vector<Leak> leaks;
  for (uint32_t source = 0; source < sources.first_buffer.size(); ++source) {
    const Loop& loop = steps.Leaks(source) ? steps : repeats;
    if (loop.Leaks(source)) leaks.push_back(loop.Describe(source));
  }
  std::ranges::stable_sort(leaks, std::ranges::greater(),
                           &Leak::bytes_per_step);
  return leaks;
}

void MarkLeaks(const StepStructure& structure, History& history) {
  const Sources sources = SourcesOf(history, structure);
  const Loop steps(history, structure, sources, structure.steps);
  const Loop repeats(history, structure, sources, structure.repeats);
  const std::vector<Lifetime> lifetimes = LifetimesOf(history);
  for (uint32_t i = 0; i < history.buffers.size(); ++i) {
    const auto [birth, death] = lifetimes[i];
    history.buffers[i].provenance.leaked =
        steps.Holds(i, birth, death) || repeats.Holds(i, birth, death);
  }
}

}  // namespace bfc
