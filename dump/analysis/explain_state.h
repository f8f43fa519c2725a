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
#include "dump/analysis/account.h"
#include "dump/analysis/blockers.h"
#include "dump/analysis/holders.h"

namespace bfc {

// The free chunks of one of TensorFlow's bins, which starts at 256 << bin.
struct HoleBin {
  int bin = 0;
  uint64_t count = 0;
  uint64_t bytes = 0;
};

// What the history behind a state adds to it. All of it may be empty.
struct Findings {
  struct Leak {
    uint64_t bytes = 0;    // Live at the failure.
    std::string sentence;  // The headline, if the leak is the cause.
    std::vector<std::string> advice;
  };
  // ExplainState() works these two out, from the provenance of the chunks.
  std::optional<Leak> leak;
  // How to hold less, for what this job holds. Replaces the general advice.
  std::vector<std::string> shrinking;
  // Settings that a replay has shown to save the job, and a sentence on those
  // that did not. Either replaces the general advice on placement.
  std::vector<std::string> cures;
  std::string tried_in_vain;
};

// The file's figures at face value, rounded or not.
struct FaceValues {
  std::optional<uint64_t> in_use;
  std::optional<uint64_t> free;
  std::optional<uint64_t> request;
  std::optional<uint64_t> limit;
  std::optional<uint64_t> device_free;
  std::optional<uint64_t> outside;
};

// Sentences put what the user would type in `backticks`.
struct StateExplanation {
  Figures figures;
  Verdict verdict = Verdict::kNone;
  std::optional<Cause> cause;
  std::optional<bool> must_shrink;
  std::string label;  // A few words, for a table or a tab.
  std::string title;  // One short line.
  std::string headline;
  std::vector<std::string> advice;  // What to try, most promising first.

  Account account;
  FaceValues about;
  std::optional<ByteRange> requested_bytes;  // In use, less the padding.

  // The rest covers the chunks listed, which are all only if State::complete.
  uint64_t pending_chunks = 0;
  uint64_t pending_bytes = 0;
  std::vector<HoleBin> holes;  // Bins that have any, largest first.
  Holders holders;
  // Only where fragmentation is what to act on.
  std::optional<Blockers> blockers;
  std::string in_the_way;  // A sentence on them, or on why there are none.
};

StateExplanation ExplainState(const State& state, Findings findings = {});

// Records that a request for `bytes` failed, rounded up to 256, unless the
// state names a failed request already. Returns whether it did.
bool AssumeFailedRequest(State& state, uint64_t bytes);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_EXPLAIN_STATE_H_
