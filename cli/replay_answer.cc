#include "cli/replay_answer.h"

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "allocator/options.h"
#include "allocator/stats.h"
#include "cli/history_text.h"
#include "cli/text.h"
#include "dump/model/peak.h"

namespace bfc::cli {
namespace {

std::string Configuration(const Options& options) {
  return absl::StrFormat(
      "policy=%s, growth=%s and a limit of %s", PolicyName(options.policy),
      GrowthName(*options.growth), FormatSize(*options.limit));
}

std::string FailureContext(const History& history, const ReplayResult& result) {
  const Event& event = history.events[*result.failed_event];
  const std::string& name = history.names[history.buffers[event.buffer].name];
  std::string text =
      absl::StrFormat("Out of memory at allocation %s of %s (id %s",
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

// A history shows what a state cannot: the peak to come, and whether the
// default allocator would get through it.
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
  if (options.growth == Growth::kPaged) return;
  const absl::StatusOr<Stats> by_default = ReplayForStats(
      history, {.limit = options.limit, .backing = BackingKind::kSimulated});
  if (by_default.ok() && by_default->failed_allocations == 0) {
    explanation.advice = {
        absl::StrCat("Use policy=compact and growth=paged, bfc's defaults: "
                     "replayed with those, the whole history runs in the same "
                     "limit. ",
                     peaks, "."),
        fit};
  }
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
  if (std::string caveat = BoundsCaveat(history); !caveat.empty()) {
    answer.caveats.push_back(std::move(caveat));
  }
  return answer;
}

}  // namespace bfc::cli
