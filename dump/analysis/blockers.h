// The live chunks that stand between a request and the free memory around them.
#ifndef BFC_DUMP_ANALYSIS_BLOCKERS_H_
#define BFC_DUMP_ANALYSIS_BLOCKERS_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "allocator/state/state.h"

namespace bfc {

// A run of touching chunks in one region. Those in use are the blockers.
struct Blockers {
  size_t begin = 0;  // Indices into State::chunks; `end` is past the last.
  size_t end = 0;
  uint64_t run_bytes = 0;
  uint64_t live_bytes = 0;
  uint64_t live_chunks = 0;
};

// Of the runs that cover `request` bytes, one with the fewest bytes in use.
// Empty if no run is that long. Takes linear time.
std::optional<Blockers> FindBlockers(const State& state, uint64_t request);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_BLOCKERS_H_
