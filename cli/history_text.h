// A history's explanation, for a person.
#ifndef BFC_CLI_HISTORY_TEXT_H_
#define BFC_CLI_HISTORY_TEXT_H_

#include <string>
#include <string_view>

#include "cli/holders_text.h"
#include "dump/analysis/explain_history.h"
#include "dump/model/history.h"

namespace bfc::cli {

// The peak, then `context` (which says whose history this is), the leaks and
// the holders.
std::string HistoryText(const History& history,
                        const HistoryExplanation& explanation,
                        std::string_view context, const HolderView& view = {});

// Without the holders and advice, to follow a state that has given them.
std::string BriefHistoryText(const History& history,
                             const HistoryExplanation& explanation,
                             std::string_view context, const HolderView& view);

}  // namespace bfc::cli

#endif  // BFC_CLI_HISTORY_TEXT_H_
