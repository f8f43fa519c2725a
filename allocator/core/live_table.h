#ifndef BFC_ALLOCATOR_CORE_LIVE_TABLE_H_
#define BFC_ALLOCATOR_CORE_LIVE_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "allocator/core/chunk_table.h"

namespace bfc::internal {

// Finds a live chunk by its exact address, which also catches every bad free.
// A hash table chained through the records: inserting takes no branch, and the
// newest chunk, which is the likeliest to be freed, is found first.
class LiveTable {
 public:
  LiveTable() : buckets_(2), shift_(63) {}

  void Insert(ChunkId id, ChunkRecord& chunk) {
    ChunkId& head = buckets_[Bucket(chunk.address)];
    chunk.next_in_bucket = head;
    head = id;
  }

  // The link to the chunk at `address`, or the one that ends its bucket.
  ChunkId* LinkTo(ChunkTable& chunks, uint64_t address) {
    ChunkId* link = &buckets_[Bucket(address)];
    while (chunks[*link].address != address && *link != kNoChunk) [[unlikely]] {
      link = &chunks[*link].next_in_bucket;
    }
    return link;
  }

  // Keeps the chains short for as many chunks as `chunks` has room for.
  void Reserve(ChunkTable& chunks);

  size_t metadata_bytes() const { return buckets_.size() * sizeof(ChunkId); }

 private:
  size_t Bucket(uint64_t address) const {
    return (address * 0x009E'3779'B97F'4A7D) >> shift_;
  }

  std::vector<ChunkId> buckets_;
  uint64_t shift_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_LIVE_TABLE_H_
