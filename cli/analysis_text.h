#ifndef BFC_CLI_ANALYSIS_TEXT_H_
#define BFC_CLI_ANALYSIS_TEXT_H_

#include <string>

#include "cli/analysis.h"
#include "cli/holders_text.h"

namespace bfc::cli {

// A row for each report and history, if there are several, and the worst of
// each in full.
std::string AnalysisText(const Analysis& analysis, const HolderView& view = {});

}  // namespace bfc::cli

#endif  // BFC_CLI_ANALYSIS_TEXT_H_
