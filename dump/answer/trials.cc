#include "dump/answer/trials.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "allocator/base/pytorch_conf.h"
#include "allocator/options.h"
#include "allocator/state/provenance.h"
#include "dump/analysis/batch.h"
#include "dump/analysis/outlook.h"
#include "dump/model/history.h"
#include "dump/model/peak.h"
#include "dump/replay/fit.h"
#include "dump/replay/prepare.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"

namespace bfc {
namespace {

// A search takes a dozen replays for each trial, and `analyze` must be quick.
constexpr size_t kMostEventsToSearch = 100'000;

bool DiedMakingAdamsState(const History& history) {
  if (!history.died) return false;
  for (uint32_t call = history.failures.back().request.provenance.stack;
       call != 0; call = history.stacks->calls[call].caller) {
    const Frame& frame = history.stacks->Innermost(call);
    if (frame.function == "_init_group" &&
        absl::StrContains(frame.file, "/torch/optim/adam")) {
      return true;
    }
  }
  return false;
}

uint64_t ModelBytes(const History& history) {
  const bool adam_is_starting = DiedMakingAdamsState(history);
  uint64_t weights = 0;
  uint64_t gradients = 0;
  uint64_t state = 0;
  uint64_t most = 0;
  for (size_t i = 0; i < history.events.size(); ++i) {
    const Event& event = history.events[i];
    const Buffer& buffer = history.buffers[event.buffer];
    const uint64_t change =
        event.kind == Event::Kind::kFree ? -buffer.bytes : buffer.bytes;
    const TensorKind kind = buffer.provenance.kind;
    if (kind == TensorKind::kWeights) weights += change;
    if (kind == TensorKind::kGradients) gradients += change;
    if (kind == TensorKind::kOptimizer) state += change;
    // Adam keeps two moments for each weight that has a gradient.
    const uint64_t whole_state = adam_is_starting && i == history.fatal_event
                                     ? 2 * std::min(weights, gradients)
                                     : 0;
    most = std::max(most, weights + gradients + std::max(state, whole_state));
  }
  return most;
}

Hindsight Measure(const History& history) {
  Hindsight hindsight = {
      .peak_bytes = FindPeak(history).bytes,
      .likely_more_bytes = LikelyMoreBytes(history).value_or(0),
      .died = history.died,
      .lacks_start = history.pytorch && !history.pytorch->segments.empty(),
      .on_gpu = RanOnGpu(history)};
  if (history.stacks == nullptr) return hindsight;
  hindsight.model_bytes = ModelBytes(history);
  hindsight.peak_without_batch_bytes = PeakWithoutBatch(history);
  hindsight.trains =
      std::ranges::any_of(history.buffers, [](const Buffer& one) {
        return one.provenance.kind == TensorKind::kGradients ||
               one.provenance.kind == TensorKind::kOptimizer;
      });
  return hindsight;
}

bool Passes(const History& history, Options options, uint64_t limit) {
  options.limit = limit;
  const absl::StatusOr<Stats> stats = ReplayForStats(history, options);
  return stats.ok() && stats->failed_allocations == 0;
}

Trial Replayed(const History& history, const Options& options,
               const Hindsight& hindsight) {
  Trial trial;
  const std::optional<uint64_t> limit = hindsight.limit_bytes;
  const std::optional<uint64_t> smallest =
      history.events.size() <= kMostEventsToSearch
          ? BisectLimit(history, options, limit)
          : std::nullopt;
  if (smallest) {
    trial.smallest_limit_bytes = WithHeadroom(history, options, *smallest);
  }
  if (!limit) {
    if (!history.lower_bound()) trial.runs = true;
    return trial;
  }
  const uint64_t margin =
      std::clamp(hindsight.likely_more_bytes, MarginOf(*limit), *limit);
  if (smallest) {
    if (smallest <= limit) trial.spare_bytes = *limit - *smallest;
  } else if (Passes(history, options, *limit)) {
    trial.spare_bytes = Passes(history, options, *limit - margin) ? margin : 0;
  }
  if (!trial.spare_bytes) trial.runs = false;
  if (trial.spare_bytes >= margin) trial.runs = true;
  return trial;
}

// Tries what someone whose job ran under `own` could change.
void TryChanges(const History& history, const Options& own,
                Hindsight& hindsight) {
  std::vector<Trial>& trials = hindsight.trials;
  const bool pytorch = own.policy == Policy::kPyTorch;
  for (const PyTorchConf& conf : SettingsToTry(history)) {
    if (!pytorch || PlaceAlike(conf, ConfOf(own))) continue;
    trials.push_back(Replayed(history, OptionsOf(conf), hindsight));
    trials.back().setting = FormatPyTorchConf(conf);
    trials.back().change = "PYTORCH_CUDA_ALLOC_CONF=" + trials.back().setting;
  }
  if (own.policy != Policy::kCompact || own.growth != Growth::kPaged) {
    trials.push_back(Replayed(
        history, {.backing = BackingKind::kSimulated, .growth = Growth::kPaged},
        hindsight));
    trials.back().change = pytorch && hindsight.on_gpu
                               ? "python -m bfc run --conf backing=cuda"
                               : "policy=compact,growth=paged";
  }
  std::ranges::stable_sort(trials, {}, [](const Trial& trial) {
    return std::pair(trial.smallest_limit_bytes.value_or(UINT64_MAX),
                     ~trial.spare_bytes.value_or(0));
  });
}

// Empty unless the device's memory ran out, and a replay under the job's own
// settings fails at the same request: nothing less would be worth trusting.
std::optional<uint64_t> LimitThatItDiedIn(const History& history) {
  if (!history.died || !history.pytorch) return std::nullopt;
  const std::optional<uint64_t> limit = history.failures.back().limit_bytes;
  if (limit != history.pytorch->limit_bytes) return std::nullopt;
  const absl::StatusOr<ReplayResult> own =
      Replay(history, OwnAllocator(history));
  return own.ok() && own->failed_event == history.fatal_event ? limit
                                                              : std::nullopt;
}

}  // namespace

Hindsight LookBack(History& history) {
  MakeFatalRequest(history);
  Hindsight hindsight = Measure(history);
  const bool searches = history.events.size() <= kMostEventsToSearch;
  if (!RanOnPyTorchAllocator(history) || !PyTorchCanReplay(history) ||
      (!searches && !history.died)) {
    return hindsight;
  }
  PrepareForReplay(history);
  const Options own = OwnAllocator(history);
  hindsight.limit_bytes = LimitThatItDiedIn(history);
  if (!history.lower_bound()) {
    hindsight.own_smallest_limit_bytes = BisectLimit(history, own);
  }
  TryChanges(history, own, hindsight);
  return hindsight;
}

Hindsight LookBackOnReplay(const History& history, const Options& options) {
  Hindsight hindsight = Measure(history);
  hindsight.replayed = true;
  hindsight.limit_bytes = options.limit;
  TryChanges(history, options, hindsight);
  return hindsight;
}

}  // namespace bfc
