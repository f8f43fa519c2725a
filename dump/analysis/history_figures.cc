#include "dump/analysis/history_figures.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/leaks.h"
#include "dump/model/history.h"

namespace bfc {

uint64_t CountSteps(const History& history) {
  if (!history.has_steps) return 0;
  absl::flat_hash_set<int64_t> steps;
  for (const Event& event : history.events) {
    if (event.kind != Event::Kind::kLiveAtStart) steps.insert(event.step);
  }
  return steps.size();
}

HistoryFigures MeasureHistory(const History& history) {
  HistoryFigures figures;
  uint32_t older_buffers = 0;
  uint64_t older_bytes = 0;
  uint64_t new_bytes = 0;
  for (const Event& event : history.events) {
    const uint64_t bytes = history.buffers[event.buffer].bytes;
    if (event.kind == Event::Kind::kLiveAtStart) {
      ++older_buffers;
      older_bytes += bytes;
      figures.live_at_start_bytes += bytes;
    } else if (event.kind == Event::Kind::kAllocate) {
      ++figures.allocations;
      new_bytes += bytes;
      figures.peak_of_new_buffers =
          std::max(figures.peak_of_new_buffers, new_bytes);
    } else if (event.buffer < older_buffers) {
      older_bytes -= bytes;
    } else {
      ++figures.frees;
      new_bytes -= bytes;
    }
  }
  figures.live_at_end_bytes = older_bytes + new_bytes;
  figures.steps = CountSteps(history);
  figures.peak = FindPeak(history);
  figures.holders = HoldersAfter(history, figures.peak.events);
  figures.leaks = FindLeaks(history);
  return figures;
}

}  // namespace bfc
