#include "allocator/core/chunk_table.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>

namespace bfc::internal {

bool ChunkTable::HasUnused(int count) const {
  for (ChunkId id = unused_; id != kNoChunk; id = (*this)[id].next) {
    if (--count == 0) return true;
  }
  return false;
}

void ChunkTable::Reserve(int count) {
  // A batch at a time, so that spare capacity is never touched.
  constexpr size_t kBatch = 256;
  constexpr size_t kIdsPerRecord = sizeof(ChunkRecord) / 8;
  if (HasUnused(count)) return;
  const size_t old_size = records_.size();
  const size_t new_size = ((old_size + count) / kBatch + 1) * kBatch;
  if (new_size > UINT32_MAX / kIdsPerRecord) throw std::bad_alloc();
  if (new_size > records_.capacity()) {
    records_.reserve(std::max(new_size, 2 * records_.capacity()));
  }
  records_.resize(new_size);
  for (size_t index = new_size; index-- > old_size;) {
    Return(static_cast<ChunkId>(index * kIdsPerRecord));
  }
}

}  // namespace bfc::internal
