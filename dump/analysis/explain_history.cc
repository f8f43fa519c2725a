#include "dump/analysis/explain_history.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/leaks.h"
#include "dump/model/history.h"

namespace bfc {
namespace {

Holders HoldersAfter(const History& history, size_t events) {
  std::vector<bool> live(history.buffers.size());
  for (size_t i = 0; i < events; ++i) {
    const Event& event = history.events[i];
    live[event.buffer] = event.kind != Event::Kind::kFree;
  }
  HolderTally tally(history.names);
  for (size_t i = 0; i < live.size(); ++i) {
    if (live[i]) tally.Add(history.buffers[i].name, history.buffers[i].bytes);
  }
  return tally.Ranked();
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
  return explanation;
}

}  // namespace bfc
