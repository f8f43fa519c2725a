// What a replay showed, in the words that `replay` and `view` both use.
#ifndef BFC_CLI_REPLAY_ANSWER_H_
#define BFC_CLI_REPLAY_ANSWER_H_

#include <optional>
#include <string>
#include <vector>

#include "dump/analysis/explain_state.h"
#include "dump/model/history.h"
#include "dump/replay/replay.h"

namespace bfc::cli {

struct ReplayAnswer {
  // That it ran to the end or where it failed, and with which options.
  std::string outcome;
  // Of ReplayResult::state. The advice draws on the whole history.
  std::optional<StateExplanation> failure;
  std::vector<std::string> caveats;
};

ReplayAnswer ExplainReplay(const History& history, const ReplayResult& result);

}  // namespace bfc::cli

#endif  // BFC_CLI_REPLAY_ANSWER_H_
