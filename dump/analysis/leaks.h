// Operators, and lines of code, whose live bytes rise step after step.
#ifndef BFC_DUMP_ANALYSIS_LEAKS_H_
#define BFC_DUMP_ANALYSIS_LEAKS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "dump/analysis/step_structure.h"
#include "dump/model/history.h"

namespace bfc {

// A stretch of steps, up to the end, over which an operator's live bytes rose.
// In a loop that has no steps, its turns stand for them.
struct Leak {
  std::string name;
  int64_t first_step = 0;
  int64_t last_step = 0;
  uint64_t first_bytes = 0;  // Live at the end of `first_step`.
  uint64_t last_bytes = 0;
  uint64_t bytes_per_step = 0;
  std::string line;  // The user's, if known.
};

// The fastest leak comes first. Takes time linear in the events.
std::vector<Leak> FindLeaks(const History& history);

// Sets Provenance::leaked in the buffers that those leaks consist of.
void MarkLeaks(const StepStructure& structure, History& history);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_LEAKS_H_
