#include "dump/analysis/explain_history.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "allocator/base/byte_size.h"
#include "dump/analysis/holder_advice.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/leaks.h"
#include "dump/model/history.h"

namespace bfc {
namespace {

std::string PeakSentence(const History& history,
                         const HistoryExplanation& explanation) {
  std::string text = absl::StrCat("Live tensors peak at ",
                                  history.lower_bound() ? "no less than " : "",
                                  FormatSize(explanation.peak.bytes));
  if (explanation.peak.events != 0) {
    const Event& event = history.events[explanation.peak.events - 1];
    if (event.kind == Event::Kind::kLiveAtStart) {
      text += ", at the start";
    } else if (explanation.steps > 1) {
      absl::StrAppend(&text, ", in step ", event.step);
    }
  }
  text += ".";
  if (explanation.live_at_start_bytes != 0) {
    absl::StrAppend(&text, " That counts what was left of the ",
                    FormatSize(explanation.live_at_start_bytes),
                    " already live when the recording began.");
  }
  return text;
}

void AddWords(const History& history, HistoryExplanation& explanation) {
  if (history.frees_unknown) {
    explanation.headline =
        "The peak is unknown: the file's frees cannot be paired with its "
        "allocations.";
    return;
  }
  const Holders& holders = explanation.holders;
  const std::string peak = PeakSentence(history, explanation);
  if (holders.leaked_bytes > holders.bytes / 4) {
    explanation.headline = absl::StrCat(LeakSentence(holders), " ", peak);
    explanation.advice = LeakAdvice(holders);
    return;
  }
  const std::string kinds = KindsSentence(holders);
  explanation.headline = absl::StrCat(
      peak, kinds.empty() ? "" : " ", kinds,
      explanation.leaks.empty()
          ? ""
          : " Some memory rises step after step, which may be a leak.");
  explanation.advice = KindAdvice(holders);
}

}  // namespace

uint64_t CountSteps(const History& history) {
  if (!history.has_steps) return 0;
  absl::flat_hash_set<int64_t> steps;
  for (const Event& event : history.events) {
    if (event.kind != Event::Kind::kLiveAtStart) steps.insert(event.step);
  }
  return steps.size();
}

HistoryExplanation ExplainHistory(const History& history) {
  HistoryExplanation explanation;
  uint32_t older_buffers = 0;
  uint64_t older_bytes = 0;
  uint64_t new_bytes = 0;
  for (const Event& event : history.events) {
    const uint64_t bytes = history.buffers[event.buffer].bytes;
    if (event.kind == Event::Kind::kLiveAtStart) {
      ++older_buffers;
      older_bytes += bytes;
      explanation.live_at_start_bytes += bytes;
    } else if (event.kind == Event::Kind::kAllocate) {
      ++explanation.allocations;
      new_bytes += bytes;
      explanation.peak_of_new_buffers =
          std::max(explanation.peak_of_new_buffers, new_bytes);
    } else if (event.buffer < older_buffers) {
      older_bytes -= bytes;
    } else {
      ++explanation.frees;
      new_bytes -= bytes;
    }
  }
  explanation.live_at_end_bytes = older_bytes + new_bytes;
  explanation.steps = CountSteps(history);
  explanation.peak = FindPeak(history);
  explanation.holders = HoldersAfter(history, explanation.peak.events);
  explanation.leaks = FindLeaks(history);
  AddWords(history, explanation);
  return explanation;
}

}  // namespace bfc
