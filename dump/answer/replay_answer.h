// What a replay showed, in the words that `replay` and `view` both use.
#ifndef BFC_DUMP_ANSWER_REPLAY_ANSWER_H_
#define BFC_DUMP_ANSWER_REPLAY_ANSWER_H_

#include <optional>
#include <string>
#include <vector>

#include "allocator/options.h"
#include "dump/answer/answer.h"
#include "dump/answer/explain.h"
#include "dump/model/history.h"
#include "dump/replay/replay.h"

namespace bfc {

struct ReplayAnswer {
  // That it ran to the end or where it failed, and with which options.
  std::string outcome;
  // Of ReplayResult::state. The advice draws on the whole history.
  std::optional<StateExplanation> failure;
  std::vector<std::string> caveats;
};

// For someone who names no allocator: a snapshot gets the job's own, and the
// limit that it met unless `given` has one. Requires PrepareForReplay().
Options AsTheJobRan(const History& history, Options given);

// A replay that dies as the job did has the job's headline and advice.
ReplayAnswer ExplainReplay(const Trace& trace, const ReplayResult& result,
                           const Question& question);

}  // namespace bfc

#endif  // BFC_DUMP_ANSWER_REPLAY_ANSWER_H_
