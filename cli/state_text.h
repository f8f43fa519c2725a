// A state's explanation, for a person whose job has just died.
#ifndef BFC_CLI_STATE_TEXT_H_
#define BFC_CLI_STATE_TEXT_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "allocator/state/state.h"
#include "cli/holders_text.h"
#include "dump/analysis/explain_state.h"

namespace bfc::cli {

// The verdict, then `context` (which says whose state this is), the advice and
// the figures.
std::string StateText(const State& state, const StateExplanation& explanation,
                      std::string_view context, const HolderView& view = {});

// Starts with an empty line, and is empty if there is nothing to say.
std::string AdviceText(const std::vector<std::string>& advice);

}  // namespace bfc::cli

#endif  // BFC_CLI_STATE_TEXT_H_
