#ifndef BFC_DUMP_REPLAY_EXACT_STATE_H_
#define BFC_DUMP_REPLAY_EXACT_STATE_H_

#include "dump/model/contents.h"

namespace bfc {

// A snapshot does not give the size of a block that was freed after the
// failure, and its reader knows only PyTorch's default rounding. This gives
// each its true size, if a replay puts them all where the job had them.
void ResolveBlockSizes(Contents& contents);

}  // namespace bfc

#endif  // BFC_DUMP_REPLAY_EXACT_STATE_H_
