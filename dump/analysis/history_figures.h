// What a history says by itself, whatever allocator serves it.
#ifndef BFC_DUMP_ANALYSIS_HISTORY_FIGURES_H_
#define BFC_DUMP_ANALYSIS_HISTORY_FIGURES_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dump/analysis/holders.h"
#include "dump/analysis/leaks.h"
#include "dump/model/history.h"
#include "dump/model/peak.h"

namespace bfc {

// The distinct steps; 0 if the history has none.
uint64_t CountSteps(const History& history);

struct HistoryFigures {
  // Of the buffers allocated within the file.
  uint64_t allocations = 0;
  uint64_t frees = 0;
  uint64_t peak_of_new_buffers = 0;

  uint64_t live_at_start_bytes = 0;
  uint64_t live_at_end_bytes = 0;
  uint64_t steps = 0;
  Peak peak;
  Holders holders;  // At the peak.
  std::vector<Leak> leaks;
};

HistoryFigures MeasureHistory(const History& history);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_HISTORY_FIGURES_H_
