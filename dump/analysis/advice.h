// What to try after a failure, in the terms of the framework that failed.
#ifndef BFC_DUMP_ANALYSIS_ADVICE_H_
#define BFC_DUMP_ANALYSIS_ADVICE_H_

#include <string>
#include <vector>

#include "allocator/state/state.h"
#include "dump/analysis/diagnosis.h"
#include "dump/analysis/explain_state.h"

namespace bfc {

// Only what the figures support, most promising first.
std::vector<std::string> Advise(const State& state, const Diagnosis& diagnosis,
                                const Findings& findings);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_ADVICE_H_
