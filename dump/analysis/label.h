// Works out what each tensor of a file is for.
#ifndef BFC_DUMP_ANALYSIS_LABEL_H_
#define BFC_DUMP_ANALYSIS_LABEL_H_

#include "dump/model/contents.h"

namespace bfc {

// Completes the provenance of every buffer, failed request and chunk in use.
// The backward pass runs on a thread of its own, so its stacks are also put
// beneath the line that called backward(). Call it once, after reading.
void Label(Contents& contents);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_LABEL_H_
