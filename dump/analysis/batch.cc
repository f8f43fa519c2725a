#include "dump/analysis/batch.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "allocator/options.h"
#include "allocator/state/provenance.h"
#include "allocator/stats.h"
#include "dump/analysis/roles.h"
#include "dump/analysis/step_structure.h"
#include "dump/model/history.h"
#include "dump/model/peak.h"
#include "dump/replay/replay.h"

namespace bfc {
namespace {

constexpr uint64_t kLargestFactor = 100'000;

// Which buffers grow with the batch: the activations, less those that have the
// shape of a weight. These are autocast's copies, and gradients on their way to
// being added to another.
std::vector<bool> FollowersOfBatch(const History& history,
                                   const StepStructure& structure) {
  absl::flat_hash_map<uint64_t, int64_t> weights;
  absl::flat_hash_set<uint64_t> forward_sizes;
  const std::vector<Lifetime> lives = LifetimesOf(history);
  const size_t peak = FindPeak(history).events;
  for (size_t i = 0; i < lives.size(); ++i) {
    const Buffer& buffer = history.buffers[i];
    if (buffer.provenance.kind == TensorKind::kWeights &&
        lives[i].Covers(peak)) {
      ++weights[buffer.bytes];
    } else if (structure.RoleOf(buffer).phase == Phase::kForward) {
      forward_sizes.insert(buffer.bytes);
    }
  }
  uint64_t all = 0;
  uint64_t cast = 0;
  absl::flat_hash_map<uint64_t, int64_t> copies_left;
  for (const auto& [size, count] : weights) {
    all += size * count;
    if (forward_sizes.contains(size / 2)) cast += size * count;
    copies_left[size / 2] += count;
  }
  if (cast <= all / 2) copies_left.clear();

  std::vector<bool> follows(history.buffers.size());
  std::vector<bool> is_copy(history.buffers.size());
  for (const Event& event : history.events) {
    const Buffer& buffer = history.buffers[event.buffer];
    const auto copies = copies_left.find(buffer.bytes);
    if (event.kind == Event::Kind::kFree && is_copy[event.buffer]) {
      ++copies->second;
    }
    // A history that begins in mid-step does not say what that step had made.
    const bool left_over = event.kind == Event::Kind::kLiveAtStart &&
                           buffer.provenance == Provenance() &&
                           !structure.passes.empty() &&
                           lives[event.buffer].death != Lifetime::kNever;
    if (event.kind == Event::Kind::kFree ||
        (buffer.provenance.kind != TensorKind::kActivations && !left_over)) {
      continue;
    }
    if (copies != copies_left.end() && copies->second > 0) {
      --copies->second;
      is_copy[event.buffer] = true;
    } else {
      follows[event.buffer] = !weights.contains(buffer.bytes) ||
                              forward_sizes.contains(buffer.bytes);
    }
  }
  return follows;
}

// A batch is so many parts, of which the recorded one has `whole`.
class Search {
 public:
  Search(const History& history, std::vector<bool> follows,
         const Options& options)
      : history_(history),
        follows_(std::move(follows)),
        options_(options),
        scaled_(history) {
    // Another batch would have grown another pool.
    scaled_.pytorch.reset();
  }

  uint64_t PeakAt(uint64_t parts, uint64_t whole) {
    Scale(parts, whole);
    return FindPeak(scaled_).bytes;
  }

  // By bisection, below the size at which the live tensors alone overflow.
  absl::StatusOr<uint64_t> MostParts(uint64_t whole) {
    uint64_t runs = 0;
    uint64_t fails = Bound(whole) + 1;
    while (fails - runs > 1) {
      const uint64_t parts = runs + (fails - runs) / 2;
      Scale(parts, whole);
      const absl::StatusOr<Stats> stats = ReplayForStats(scaled_, options_);
      if (!stats.ok()) return stats.status();
      (stats->failed_allocations == 0 ? runs : fails) = parts;
    }
    return runs;
  }

 private:
  uint64_t Bound(uint64_t whole) const {
    auto bound = static_cast<double>(kLargestFactor * whole);
    double fixed = 0;
    double following = 0;
    for (const Event& event : history_.events) {
      const auto bytes =
          static_cast<double>(history_.buffers[event.buffer].bytes);
      (follows_[event.buffer] ? following : fixed) +=
          event.kind == Event::Kind::kFree ? -bytes : bytes;
      const double left = static_cast<double>(*options_.limit) - fixed;
      if (left < 0) return 0;
      if (following > 0) bound = std::min(bound, left * whole / following);
    }
    return static_cast<uint64_t>(bound);
  }

  void Scale(uint64_t parts, uint64_t whole) {
    for (size_t i = 0; i < follows_.size(); ++i) {
      if (!follows_[i]) continue;
      const auto bytes = static_cast<double>(history_.buffers[i].bytes);
      scaled_.buffers[i].bytes = static_cast<uint64_t>(
          std::ceil(bytes * static_cast<double>(parts) / whole));
    }
  }

  const History& history_;
  const std::vector<bool> follows_;
  const Options& options_;
  History scaled_;
};

}  // namespace

uint64_t PeakWithoutBatch(const History& history) {
  const std::vector<bool> follows =
      FollowersOfBatch(history, FindStepStructure(history));
  uint64_t live = 0;
  uint64_t peak = 0;
  for (const Event& event : history.events) {
    if (follows[event.buffer]) continue;
    const uint64_t bytes = history.buffers[event.buffer].bytes;
    live = event.kind == Event::Kind::kFree ? live - bytes : live + bytes;
    peak = std::max(peak, live);
  }
  return peak;
}

absl::StatusOr<std::optional<BatchEstimate>> EstimateBatch(
    const History& history, const Options& options,
    std::optional<uint64_t> recorded_batch) {
  const StepStructure structure = FindStepStructure(history);
  std::vector<bool> follows = FollowersOfBatch(history, structure);
  if (std::ranges::find(follows, true) == follows.end()) return std::nullopt;

  Search search(history, std::move(follows), options);
  constexpr uint64_t kHundred = 100;
  absl::StatusOr<uint64_t> parts = search.MostParts(kHundred);
  if (!parts.ok()) return parts.status();
  BatchEstimate estimate = {
      .factor = static_cast<double>(*parts) / kHundred,
      .peak_without_batch_bytes = search.PeakAt(0, 1),
      .died_in_first_step = history.died && structure.steps.size() < 2};
  if (recorded_batch) {
    parts = search.MostParts(*recorded_batch);
    if (!parts.ok()) return parts.status();
    estimate.batch = *parts;
  }
  estimate.peak_bytes =
      search.PeakAt(*parts, recorded_batch.value_or(kHundred));
  return estimate;
}

}  // namespace bfc
