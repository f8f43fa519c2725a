#ifndef BFC_DUMP_REPLAY_OLDER_BLOCKS_H_
#define BFC_DUMP_REPLAY_OLDER_BLOCKS_H_

#include "dump/model/history.h"

namespace bfc {

// Of a buffer that is older than a snapshot's history and is freed within it,
// the file gives only the request. This works out the size of its block.
// Requires `history.pytorch`.
void SizeOlderBlocks(History& history);

}  // namespace bfc

#endif  // BFC_DUMP_REPLAY_OLDER_BLOCKS_H_
