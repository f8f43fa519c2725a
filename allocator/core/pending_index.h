#ifndef BFC_ALLOCATOR_CORE_PENDING_INDEX_H_
#define BFC_ALLOCATOR_CORE_PENDING_INDEX_H_

#include <cstdint>
#include <tuple>
#include <vector>

#include "absl/container/btree_set.h"
#include "allocator/core/chunk_table.h"

namespace bfc::internal {

// Chunks that are freed but not yet safe for every request. They wait here, so
// that the free index never has to skip one. Each is in a lane, such as one
// stream's, whose chunks become safe in the order of their freed_at_count.
// Not thread-safe.
class PendingIndex {
 public:
  void Insert(ChunkId id, const ChunkRecord& chunk);
  void Remove(ChunkId id, const ChunkRecord& chunk);

  // The smallest chunk in `lane` of at least `size` and stamped at most
  // `freed_by_count`; the oldest among equals. O(log n) for each size that has
  // only newer chunks.
  ChunkId BestFit(uint32_t lane, uint64_t size, uint64_t freed_by_count) const;
  // The oldest chunk in `lane`, if stamped at most `freed_by_count`.
  ChunkId Oldest(uint32_t lane, uint64_t freed_by_count) const;
  std::vector<ChunkId> InLane(uint32_t lane) const;

  bool empty() const { return bytes_ == 0; }
  uint64_t bytes() const { return bytes_; }
  uint64_t largest() const;
  uint64_t metadata_bytes() const { return by_age_.size() * 80; }

 private:
  // Lane, size, freed_at_count, chunk.
  absl::btree_set<std::tuple<uint32_t, uint64_t, uint64_t, ChunkId>> by_size_;
  // Lane, freed_at_count, chunk.
  absl::btree_set<std::tuple<uint32_t, uint64_t, ChunkId>> by_age_;
  uint64_t bytes_ = 0;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_PENDING_INDEX_H_
