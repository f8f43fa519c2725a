#ifndef BFC_ALLOCATOR_CORE_LIVE_TABLE_H_
#define BFC_ALLOCATOR_CORE_LIVE_TABLE_H_

#include <cassert>
#include <cstddef>
#include <cstdint>

#include "allocator/base/shared_field.h"
#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"
#include "allocator/platform/table_memory.h"

namespace bfc::internal {

// Finds a live or cached chunk by its exact address, which also catches every
// bad free. A hash table chained through the records: inserting takes no
// branch, and the newest chunk, which is the likeliest to be freed, is found
// first.
class LiveTable {
 public:
  // What another thread may use while the owner allocates and frees. It lasts
  // until either table is reserved or replaced.
  struct View {
    // Changes the chunk at `address` from kLive to kLeaving. kNoChunk if there
    // is none, and now and then if the owner was changing its bucket.
    ChunkId Claim(Address address) const;

    ChunkRecord* records = nullptr;
    const ChunkId* buckets = nullptr;
    uint64_t shift = 0;
  };

  LiveTable() : buckets_(16), shift_(60) {}

  void Insert(ChunkId id, ChunkRecord& chunk) {
    ChunkId& head = buckets_[Bucket(chunk.address, shift_)];
    Publish(chunk.next_in_bucket, head);
    Publish(head, id);
  }

  // The link to the chunk at `address`, or the one that ends its bucket.
  ChunkId* LinkTo(ChunkTable& chunks, Address address) {
    ChunkId* link = &buckets_[Bucket(address, shift_)];
    while (chunks[*link].address != address && *link != kNoChunk) [[unlikely]] {
      link = &chunks[*link].next_in_bucket;
    }
    return link;
  }
  static void Unlink(ChunkId* link, const ChunkRecord& chunk) {
    assert(*link != kNoChunk);
    Publish(*link, chunk.next_in_bucket);
  }

  // Keeps the chains short for as many chunks as `chunks` has room for. Throws
  // std::bad_alloc, changing nothing.
  void Reserve(ChunkTable& chunks);

  View ViewOf(ChunkTable& chunks) const {
    return {&chunks[kNoChunk], buckets_.data(), shift_};
  }
  size_t metadata_bytes() const { return buckets_.size() * sizeof(ChunkId); }

 private:
  // The chunks that begin within 4 KiB share a cache line of buckets.
  static size_t Bucket(Address address, uint64_t shift) {
    const uint64_t granule = Raw(address) / Raw(kGranule);
    return (granule / 16 * 0x9E37'79B9'7F4A'7C15 >> shift) ^ granule % 16;
  }

  Table<ChunkId> buckets_;
  uint64_t shift_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_LIVE_TABLE_H_
