#include "allocator/core/live_table.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>

#include "allocator/core/chunk_table.h"
#include "allocator/platform/table_memory.h"

namespace bfc::internal {

ChunkId LiveTable::View::Claim(Address address) const {
  // Records that the owner relinks can lead astray, even in a circle.
  constexpr int kMostSteps = 32;
  ChunkId id = Peek(buckets[Bucket(address, shift)]);
  for (int step = 0; id != kNoChunk && step < kMostSteps; ++step) {
    ChunkRecord& chunk = RecordIn(records, id);
    // In this order: a record that is not live may have a stale address.
    if (chunk.state() == ChunkState::kLive && Peek(chunk.address) == address) {
      return Change(chunk.shared_state, ChunkState::kLive, ChunkState::kLeaving)
                 ? id
                 : kNoChunk;
    }
    id = Peek(chunk.next_in_bucket);
  }
  return kNoChunk;
}

void LiveTable::Reserve(ChunkTable& chunks) {
  // Sparse while that is cheap: a collision costs a mispredicted branch.
  const size_t wanted = std::max(
      2 * chunks.capacity(), std::min<size_t>(8 * chunks.capacity(), 1 << 15));
  if (buckets_.size() >= wanted) return;

  const Table<ChunkId> old =
      std::exchange(buckets_, Table<ChunkId>(std::bit_ceil(wanted)));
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
