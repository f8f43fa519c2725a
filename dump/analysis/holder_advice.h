// What to say and to try, given who holds the memory. What the user would type
// is in `backticks`.
#ifndef BFC_DUMP_ANALYSIS_HOLDER_ADVICE_H_
#define BFC_DUMP_ANALYSIS_HOLDER_ADVICE_H_

#include <string>
#include <vector>

#include "dump/analysis/holders.h"

namespace bfc {

// Both require that some bytes have leaked.
std::string LeakSentence(const Holders& holders);
std::vector<std::string> LeakAdvice(const Holders& holders);

// The kinds from the largest down, and the line that holds the most. Empty if
// the file cannot tell.
std::string KindsSentence(const Holders& holders);

// How to hold less, beginning with the largest kind. Empty likewise.
std::vector<std::string> KindAdvice(const Holders& holders);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_HOLDER_ADVICE_H_
