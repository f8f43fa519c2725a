#ifndef BFC_DUMP_REPLAY_PREPARE_H_
#define BFC_DUMP_REPLAY_PREPARE_H_

#include "dump/model/history.h"

namespace bfc {

// Call before a history is replayed. It makes the request that the job died of.
// For a snapshot it also finds, by a few replays, what the file leaves unsaid:
// the limit that the job met, and how its PyTorch broke ties.
void PrepareForReplay(History& history);

}  // namespace bfc

#endif  // BFC_DUMP_REPLAY_PREPARE_H_
