#include "dump/analysis/leaks.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "dump/model/history.h"

namespace bfc {
namespace {

// Weights, gradients and optimiser state pile up over the first few steps of a
// healthy job, so fewer rises than this prove nothing.
constexpr size_t kFewestRises = 3;
// This many are telling even if they began late.
constexpr size_t kManyRises = 8;

// The latest stretch of steps in which one operator's live bytes never fell.
// Steps are counted from 0 in order of appearance.
struct Climb {
  uint64_t live = 0;
  uint64_t at_last_step_end = 0;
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
      }
      last_rise = step;
    }
    at_last_step_end = live;
  }

  // It rose for long, and has not levelled off: the last rise is no longer ago
  // than rises usually are apart.
  bool IsLeak(size_t steps) const {
    if (rises < kFewestRises) return false;
    const size_t span = last_rise - first_step;
    const size_t usual_gap = (span + rises - 1) / rises;
    return steps - 1 - last_rise <= usual_gap &&
           (rises >= kManyRises || 2 * (steps - first_step) >= steps);
  }
};

// Follows every operator, but visits at a step's end only those that changed.
class Climbs {
 public:
  explicit Climbs(size_t operators) : climbs_(operators) {}

  void Change(const Buffer& buffer, bool freed) {
    uint64_t& live = climbs_[buffer.name].live;
    live = freed ? live - buffer.bytes : live + buffer.bytes;
    changed_.push_back(buffer.name);
  }

  void EndStep(size_t step) {
    for (const uint32_t name : changed_) climbs_[name].EndStep(step);
    changed_.clear();
  }

  const std::vector<Climb>& all() const { return climbs_; }

 private:
  std::vector<Climb> climbs_;
  std::vector<uint32_t> changed_;
};

// Frees after the last allocation are the program tidying up, which would hide
// what it had been keeping.
size_t EventsBeforeShutdown(const History& history) {
  size_t end = history.events.size();
  while (end > 0 && history.events[end - 1].kind == Event::Kind::kFree) --end;
  return end;
}

}  // namespace

std::vector<Leak> FindLeaks(const History& history) {
  if (!history.has_steps || history.frees_unknown) return {};
  Climbs climbs(history.names.size());
  std::vector<int64_t> steps;
  absl::flat_hash_set<int64_t> seen;
  const size_t end = EventsBeforeShutdown(history);
  for (size_t i = 0; i < end; ++i) {
    const Event& event = history.events[i];
    // A step ends at the first allocation of the next. TensorFlow's step ids
    // are in no order, and may interleave.
    if (event.kind == Event::Kind::kAllocate &&
        seen.insert(event.step).second) {
      if (!steps.empty()) climbs.EndStep(steps.size() - 1);
      steps.push_back(event.step);
    }
    climbs.Change(history.buffers[event.buffer],
                  event.kind == Event::Kind::kFree);
  }
  if (steps.empty()) return {};

  // The last step may have been cut short, with its temporaries still live, or
  // have freed everything. It is left out unless the history is too short to
  // spare it.
  size_t whole_steps = steps.size() - 1;
  if (whole_steps == kFewestRises) {
    for (size_t i = end; i < history.events.size(); ++i) {
      climbs.Change(history.buffers[history.events[i].buffer], /*freed=*/true);
    }
    climbs.EndStep(whole_steps++);
  }

  std::vector<Leak> leaks;
  for (size_t name = 0; name < history.names.size(); ++name) {
    const Climb& climb = climbs.all()[name];
    if (!climb.IsLeak(whole_steps)) continue;
    const uint64_t gain = climb.at_last_step_end - climb.first_bytes;
    leaks.push_back({
        .name = history.names[name],
        .first_step = steps[climb.first_step],
        .last_step = steps[climb.last_rise],
        .first_bytes = climb.first_bytes,
        .last_bytes = climb.at_last_step_end,
        .bytes_per_step = gain / (climb.last_rise - climb.first_step),
    });
  }
  std::ranges::stable_sort(leaks, std::ranges::greater(),
                           &Leak::bytes_per_step);
  return leaks;
}

}  // namespace bfc
