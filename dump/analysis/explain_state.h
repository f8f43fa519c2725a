// What one memory state says, ready to be worded as text, JSON or a page.
#ifndef BFC_DUMP_ANALYSIS_EXPLAIN_STATE_H_
#define BFC_DUMP_ANALYSIS_EXPLAIN_STATE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/analysis/blockers.h"
#include "dump/analysis/holders.h"

namespace bfc {

// The free chunks of one of TensorFlow's bins, which starts at 256 << bin.
struct HoleBin {
  int bin = 0;
  uint64_t count = 0;
  uint64_t bytes = 0;
};

struct StateExplanation {
  Figures figures;
  Verdict verdict = Verdict::kNone;
  std::string headline;
  std::vector<std::string> advice;  // What to try, most promising first.

  // Where the limit went: these two, with the padding and free bytes of
  // `figures`.
  std::optional<ByteRange> requested_bytes;
  std::optional<ByteRange> never_obtained_bytes;

  // The rest covers the chunks listed, which are all only if State::complete.
  uint64_t pending_chunks = 0;
  uint64_t pending_bytes = 0;
  std::vector<HoleBin> holes;  // Bins that have any, largest first.
  Holders holders;
  std::optional<Blockers> blockers;  // Only for fragmentation.
};

StateExplanation ExplainState(const State& state);

// Records that a request for `bytes` failed, rounded up to 256, unless the
// state names a failed request already. Returns whether it did.
bool AssumeFailedRequest(State& state, uint64_t bytes);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_EXPLAIN_STATE_H_
