// A report's opening words.
#ifndef BFC_DUMP_ANALYSIS_HEADLINE_H_
#define BFC_DUMP_ANALYSIS_HEADLINE_H_

#include <string>
#include <string_view>

#include "allocator/state/state.h"
#include "dump/analysis/diagnosis.h"
#include "dump/analysis/explain_state.h"

namespace bfc {

struct TroubleNames {
  std::string_view label;
  std::string_view title;
};

TroubleNames NamesOf(const State& state, Trouble trouble);

// The trouble first, then whatever else bears on it.
std::string HeadlineFor(const State& state, const Diagnosis& diagnosis,
                        const Findings& findings);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_HEADLINE_H_
