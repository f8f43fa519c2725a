#include "cli/replay_answer.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "allocator/base/pytorch_conf.h"
#include "allocator/options.h"
#include "allocator/stats.h"
#include "cli/bounds_text.h"
#include "cli/text.h"
#include "dump/model/peak.h"
#include "dump/replay/settings.h"

namespace bfc::cli {
namespace {

std::string Configuration(const Options& options) {
  return absl::StrCat(DescribeOptions(options), " and a limit of ",
                      FormatSize(*options.limit));
}

std::string FailureContext(const History& history, const ReplayResult& result) {
  const Event& event = history.events[*result.failed_event];
  const std::string& name = history.names[history.buffers[event.buffer].name];
  std::string text =
      result.failed_event == history.fatal_event
          ? absl::StrCat(
                "Out of memory at the request that the job died of "
                "(allocation ",
                WithCommas(history.buffers.size()))
          : absl::StrFormat("Out of memory at allocation %s of %s (id %s",
                            WithCommas(uint64_t{event.buffer} + 1),
                            WithCommas(history.buffers.size()),
                            Shortened(history.IdOf(event.buffer)));
  if (event.kind == Event::Kind::kLiveAtStart) {
    text += ", live before the recording began";
  } else if (history.has_steps) {
    absl::StrAppend(&text, ", step ", event.step);
  }
  if (!name.empty()) absl::StrAppend(&text, ", ", Shortened(name, 160));
  return absl::StrCat(text, "), with ", Configuration(result.options), ".");
}

bool Runs(const History& history, Options options, uint64_t limit) {
  options.limit = limit;
  const absl::StatusOr<Stats> stats = ReplayForStats(history, options);
  return stats.ok() && stats->failed_allocations == 0;
}

// A history shows what a state cannot: the peak to come, and whether other
// settings or the default allocator would get through it.
void AdviseFromHistory(const History& history, const Options& options,
                       StateExplanation& explanation) {
  const uint64_t peak = FindPeak(history).bytes;
  const std::string peaks = absl::StrCat("Live tensors peak at ",
                                         FormatSize(peak), " in this history");
  const std::string fit =
      "`bfc fit` finds the smallest limit that each allocator needs.";
  if (peak > *options.limit) {
    explanation.advice = {
        absl::StrCat(peaks,
                     ", so no allocator can run it in this limit. Use a "
                     "smaller batch or shorter inputs, or more memory."),
        fit};
    return;
  }
  const bool pytorch = options.policy == Policy::kPyTorch;
  if (options.growth == Growth::kPaged && !pytorch) return;
  const std::string runs = "the whole history runs in the same limit.";
  std::vector<std::string> cures;
  for (const PyTorchConf& conf : SettingsToTry(history)) {
    if (!pytorch || !cures.empty()) break;
    if (!Runs(history, OptionsOf(conf), *options.limit)) continue;
    cures.push_back(
        absl::StrCat("Set `PYTORCH_CUDA_ALLOC_CONF=", FormatPyTorchConf(conf),
                     "`: replayed with it, ", runs));
  }
  if (Runs(history, {.backing = BackingKind::kSimulated}, *options.limit)) {
    cures.push_back(absl::StrCat(
        "Use policy=compact and growth=paged, bfc's defaults: replayed with "
        "those, ",
        runs, " ", peaks, "."));
  }
  if (cures.empty() && pytorch) {
    cures.push_back(absl::StrCat(
        "No setting helps, nor does bfc's allocator: replayed in the same "
        "limit, each fails too. ",
        peaks, "."));
  }
  if (cures.empty()) return;
  cures.push_back(fit);
  explanation.advice = std::move(cures);
}

// How the replay compares with what a snapshot recorded.
std::string Fidelity(const History& history, const ReplayResult& result) {
  if (!result.matched_addresses) return "";
  if (!AreOwnSettings(history, result.options)) {
    return absl::StrCat(
        "The job ran with ", FormatPyTorchConf(history.pytorch->conf),
        ". Under other settings a replay begins with an empty pool.");
  }
  if (!result.began_as_recorded) {
    return absl::StrCat(
        "The job's starting pool of ", FormatSize(history.pool_at_start_bytes),
        " does not fit this limit, so the replay began with an empty one.");
  }
  const uint64_t made = RecordedAllocations(history, result.failed_event);
  std::string text = MatchText(*result.matched_addresses, made);
  const uint64_t own_limit = history.pytorch->limit_bytes.value_or(
      std::max(history.pytorch->peak_pool_bytes, *result.options.limit));
  if (*result.matched_addresses != made && result.options.limit != own_limit) {
    text += " The job had another limit; leave --limit out to replay in that.";
  }
  if (history.died && result.options.limit == history.pytorch->limit_bytes &&
      result.options.limit < history.failures.back().limit_bytes) {
    text +=
        " The device had room for the request, so something else refused "
        "it, such as a cap. The limit here is the most that the job held.";
  }
  return text;
}

}  // namespace

ReplayAnswer ExplainReplay(const History& history, const ReplayResult& result) {
  ReplayAnswer answer;
  if (result.failed_event) {
    answer.outcome = FailureContext(history, result);
    answer.failure = ExplainState(result.state);
    AdviseFromHistory(history, result.options, *answer.failure);
  } else {
    answer.outcome =
        absl::StrFormat("The whole history ran with %s: %s and %s.",
                        Configuration(result.options),
                        Counted(result.stats.allocations, "allocation"),
                        Counted(result.stats.frees, "free"));
  }
  if (history.died && !result.failed_event) {
    answer.outcome += " That includes the request that the job died of.";
  }
  answer.caveats = {Fidelity(history, result), BoundsCaveat(history)};
  std::erase(answer.caveats, "");
  return answer;
}

}  // namespace bfc::cli
