// Advice that has been tried, by replaying the history that led to a failure.
#ifndef BFC_DUMP_ANALYSIS_TRIED_ADVICE_H_
#define BFC_DUMP_ANALYSIS_TRIED_ADVICE_H_

#include "dump/analysis/explain_state.h"
#include "dump/model/history.h"

namespace bfc {

// Fills in `cures` or `tried_in_vain` for the request that the job died of. It
// does nothing where TrySettings() is empty.
void TryAdvice(History history, Findings& findings);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_TRIED_ADVICE_H_
