#ifndef BFC_ALLOCATOR_STREAMS_PENDING_INDEX_H_
#define BFC_ALLOCATOR_STREAMS_PENDING_INDEX_H_

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <vector>

#include "allocator/base/reserved_set.h"
#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"

namespace bfc::internal {

// Chunks that are freed but not yet safe for every request. They wait here, so
// that the free index never has to skip one. Each is in a queue, such as one
// stream's, whose chunks become safe in the order of their freed_at_count.
// Not thread-safe.
class PendingIndex {
 public:
  // Then the index can grow by `count` chunks without throwing.
  void Reserve(size_t count) {
    by_size_.Reserve(count);
    by_age_.Reserve(count);
  }
  void Insert(ChunkId id, const ChunkRecord& chunk);
  void Remove(ChunkId id, const ChunkRecord& chunk);

  // The smallest chunk in `queue` of at least `size` and stamped at most
  // `freed_by_count`; the oldest among equals. O(log n) for each size that has
  // only newer chunks.
  ChunkId BestFit(uint32_t queue, Bytes size, uint64_t freed_by_count) const;
  // The oldest chunk in `queue`, if stamped at most `freed_by_count`.
  ChunkId Oldest(uint32_t queue, uint64_t freed_by_count) const;
  std::vector<ChunkId> InQueue(uint32_t queue) const;

  bool empty() const { return bytes_ == kNoBytes; }
  Bytes bytes() const { return bytes_; }
  Bytes largest() const;
  size_t metadata_bytes() const {
    return by_size_.metadata_bytes() + by_age_.metadata_bytes();
  }

 private:
  // PendingQueue, size, freed_at_count, chunk.
  ReservedSet<std::tuple<uint32_t, Bytes, uint64_t, ChunkId>> by_size_;
  // PendingQueue, freed_at_count, chunk.
  ReservedSet<std::tuple<uint32_t, uint64_t, ChunkId>> by_age_;
  Bytes bytes_{};
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_STREAMS_PENDING_INDEX_H_
