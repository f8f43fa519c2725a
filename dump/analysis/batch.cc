#include "dump/analysis/batch.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "allocator/options.h"
#include "allocator/state/provenance.h"
#include "allocator/stats.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/roles.h"
#include "dump/analysis/step_structure.h"
#include "dump/model/history.h"
#include "dump/model/peak.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"

namespace bfc {
namespace {

// Factors are counted in hundredths.
constexpr uint64_t kOne = 100;
constexpr uint64_t kLargestFactor = 100'000 * kOne;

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

  uint64_t PeakAt(uint64_t factor) {
    Scale(factor);
    return FindPeak(scaled_).bytes;
  }

  // By bisection, below the factor at which the live tensors alone overflow.
  absl::StatusOr<uint64_t> LargestFactor() {
    uint64_t runs = 0;
    uint64_t fails = Bound() + 1;
    while (fails - runs > std::max<uint64_t>(1, runs / 200)) {
      const uint64_t factor = runs + (fails - runs) / 2;
      Scale(factor);
      const absl::StatusOr<Stats> stats = ReplayForStats(scaled_, options_);
      if (!stats.ok()) return stats.status();
      (stats->failed_allocations == 0 ? runs : fails) = factor;
    }
    return runs;
  }

 private:
  uint64_t Bound() const {
    double bound = kLargestFactor;
    double fixed = 0;
    double following = 0;
    for (const Event& event : history_.events) {
      const auto bytes =
          static_cast<double>(history_.buffers[event.buffer].bytes);
      (follows_[event.buffer] ? following : fixed) +=
          event.kind == Event::Kind::kFree ? -bytes : bytes;
      const double left = static_cast<double>(*options_.limit) - fixed;
      if (left < 0) return 0;
      if (following > 0) bound = std::min(bound, left / following * kOne);
    }
    return static_cast<uint64_t>(bound);
  }

  void Scale(uint64_t factor) {
    for (size_t i = 0; i < follows_.size(); ++i) {
      if (!follows_[i]) continue;
      const auto bytes = static_cast<double>(history_.buffers[i].bytes);
      scaled_.buffers[i].bytes = static_cast<uint64_t>(
          std::ceil(bytes * static_cast<double>(factor) / kOne));
    }
  }

  const History& history_;
  const std::vector<bool> follows_;
  const Options& options_;
  History scaled_;
};

std::string Example(uint64_t factor) {
  // The smallest usual batch of which some is left, and which shows a change.
  uint64_t batch = 4;
  while (batch < 128 && (batch * factor / kOne == 0 ||
                         (batch * factor / kOne == batch && factor != kOne))) {
    batch *= 2;
  }
  return absl::StrCat("a batch of ", batch, " would become ",
                      batch * factor / kOne);
}

std::vector<std::string> Assumptions(const History& history,
                                     const StepStructure& structure,
                                     const Holders& holders) {
  std::vector<std::string> assumptions;
  if (history.died && structure.steps.size() < 2) {
    assumptions.emplace_back(
        "The job died in its first step, so the rest of that step is missing, "
        "with the gradients and optimizer state that it had yet to make. The "
        "true factor may be much smaller: record a few steps of a batch that "
        "runs, and ask again.");
  } else if (history.lower_bound()) {
    assumptions.emplace_back(
        "The history does not show all that the job needs, so the true factor "
        "may be smaller.");
  }
  if (holders.leaked_bytes > holders.bytes / 20) {
    assumptions.emplace_back(
        "Memory builds up from step to step, so a longer run will fail all the "
        "same. `bfc analyze` says where.");
  }
  assumptions.emplace_back(
      "Activations grow in proportion to the batch. Weights, gradients, "
      "optimizer state and all else stay as they are.");
  assumptions.emplace_back(
      "No input is longer than the longest recorded, and the kernels ask for "
      "the same workspaces.");
  assumptions.emplace_back(
      "All of the limit is there for tensors. On a GPU, first take off what "
      "CUDA's context and other processes hold.");
  return assumptions;
}

}  // namespace

absl::StatusOr<BatchEstimate> EstimateBatch(const History& history,
                                            const Options& options) {
  const StepStructure structure = FindStepStructure(history);
  std::vector<bool> follows = FollowersOfBatch(history, structure);
  if (std::ranges::find(follows, true) == follows.end()) {
    return BatchEstimate{
        .headline = absl::StrCat(
            "Which batch fits is unknown: the file does not tell activations "
            "from the rest. That takes the stacks of a model's steps, which "
            "`bfc run --watch --dump job.pickle` records.")};
  }
  Search search(history, std::move(follows), options);
  const absl::StatusOr<uint64_t> factor = search.LargestFactor();
  if (!factor.ok()) return factor.status();

  const std::string limit = FormatSize(*options.limit);
  const std::string fixed = FormatSize(search.PeakAt(0));
  BatchEstimate estimate = {.factor = static_cast<double>(*factor) / kOne};
  if (*factor == 0) {
    estimate.headline = absl::StrCat(
        "By an estimate, no batch fits in ", limit,
        ", not even a hundredth of this one: tensors that do not shrink with "
        "it take ",
        fixed, ".");
  } else {
    estimate.headline = absl::StrFormat(
        "By an estimate, %s%.2f times this batch fits in %s with %s: %s. Live "
        "tensors would then peak at %s; with no activations, at %s.",
        history.lower_bound() ? "at most " : "", *estimate.factor, limit,
        DescribeOptions(options), Example(*factor),
        FormatSize(search.PeakAt(*factor)), fixed);
  }
  estimate.assumptions = Assumptions(
      history, structure, HoldersAfter(history, FindPeak(history).events));
  return estimate;
}

}  // namespace bfc
