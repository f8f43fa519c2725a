#ifndef BFC_ALLOCATOR_ENGINE_SNAPSHOT_H_
#define BFC_ALLOCATOR_ENGINE_SNAPSHOT_H_

#include <vector>

#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/extent_set.h"
#include "allocator/core/usage.h"
#include "allocator/engine/shard.h"
#include "allocator/state/state.h"

namespace bfc::internal {

// A flat copy of a shard, taken under its lock and made sense of afterwards.
struct ShardCopy {
  explicit ShardCopy(const Shard& shard);

  ChunkTable chunks;
  std::vector<RegionRecord> regions;
  ExtentSet held;
  Usage usage;
};

// Fills in the regions, chunks, names and size history.
void AddChunksToState(const std::vector<ShardCopy>& shards, State& state);

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_SNAPSHOT_H_
