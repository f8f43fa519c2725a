// A state's explanation, for a person whose job has just died.
#ifndef BFC_CLI_STATE_TEXT_H_
#define BFC_CLI_STATE_TEXT_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "allocator/state/state.h"
#include "dump/analysis/explain_state.h"
#include "dump/analysis/holders.h"

namespace bfc::cli {

// The verdict, then `context` (which says whose state this is), the advice and
// the figures.
std::string StateText(const State& state, const StateExplanation& explanation,
                      std::string_view context);

// These start with an empty line, and are empty if there is nothing to say.
std::string AdviceText(const std::vector<std::string>& advice);
// `unit` is "chunk" or "buffer".
std::string HoldersText(const Holders& holders, std::string_view unit);

// A name for a table's last column.
std::string OperatorLabel(std::string_view name);

}  // namespace bfc::cli

#endif  // BFC_CLI_STATE_TEXT_H_
