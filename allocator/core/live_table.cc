#include "allocator/core/live_table.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>
#include <vector>

#include "allocator/core/chunk_table.h"

namespace bfc::internal {

void LiveTable::Reserve(ChunkTable& chunks) {
  // Sparse while that is cheap: a collision costs a mispredicted branch.
  const size_t wanted = std::max(
      2 * chunks.capacity(), std::min<size_t>(8 * chunks.capacity(), 1 << 15));
  if (buckets_.size() >= wanted) return;

  const std::vector<ChunkId> old =
      std::exchange(buckets_, std::vector<ChunkId>(std::bit_ceil(wanted)));
  shift_ = 64 - std::countr_zero(buckets_.size());
  for (ChunkId id : old) {
    while (id != kNoChunk) {
      const ChunkId next = chunks[id].next_in_bucket;
      Insert(id, chunks[id]);
      id = next;
    }
  }
}

}  // namespace bfc::internal
