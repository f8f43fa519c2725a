// What one state or history says, ready to be printed as text, JSON or a page.
#ifndef BFC_DUMP_ANSWER_EXPLAIN_H_
#define BFC_DUMP_ANSWER_EXPLAIN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/analysis/account.h"
#include "dump/analysis/blockers.h"
#include "dump/analysis/history_figures.h"
#include "dump/analysis/holders.h"
#include "dump/answer/trials.h"
#include "dump/model/history.h"

namespace bfc {

// The free chunks of one of TensorFlow's bins, which starts at 256 << bin.
struct HoleBin {
  int bin = 0;
  uint64_t count = 0;
  uint64_t bytes = 0;
};

// Sentences put what the user would type in `backticks`.
struct Conclusion {
  Verdict verdict = Verdict::kNone;
  std::optional<Cause> cause;
  std::optional<bool> must_shrink;
  std::string failed_in;  // The part of the job that asked. May be empty.
  std::string label;      // A few words, for a table or a tab.
  std::string title;      // One short line.
  std::string headline;
  std::vector<std::string> advice;  // What to try, most promising first.
  std::string ruled_out;            // What would not help. May be empty.
  std::vector<Trial> trials;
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

struct StateExplanation : Conclusion {
  Figures figures;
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

// Its advice is on lowering the peak.
struct HistoryExplanation : HistoryFigures, Conclusion {
  // Under the job's own allocator. Empty if it was not searched.
  std::optional<uint64_t> smallest_limit_bytes;
};

// `hindsight` is on the history that led to the state, if there is one.
StateExplanation ExplainState(const State& state,
                              const Hindsight& hindsight = {});
HistoryExplanation ExplainHistory(const History& history,
                                  HistoryFigures figures,
                                  const Hindsight& hindsight = {});

// The names in the tables of causes and advice that nothing defines.
std::string UndefinedNames();

// Records that a request for `bytes` failed, rounded up to 256, unless the
// state names a failed request already. Returns whether it did.
bool AssumeFailedRequest(State& state, uint64_t bytes);

}  // namespace bfc

#endif  // BFC_DUMP_ANSWER_EXPLAIN_H_
