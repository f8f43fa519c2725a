// The records of one arena's chunks. They are kept apart from the buffers,
// which the CPU may be unable to touch.
#ifndef BFC_ALLOCATOR_CORE_CHUNK_TABLE_H_
#define BFC_ALLOCATOR_CORE_CHUNK_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "allocator/core/extent.h"

namespace bfc::internal {

// A record's offset in its table, in units of 8 bytes: x86 and Arm scale by 8
// for free when they load.
enum class ChunkId : uint32_t {};
inline constexpr ChunkId kNoChunk{0};

enum class ChunkState : uint8_t {
  kLive,
  kLiveOnStream,  // Must not be freed by the fast path.
  kFree,
  kPending,  // Freed, but not yet safe for every request.
};

// One cache line. The unions hold a live chunk's field, then a free or pending
// one's.
struct alignas(64) ChunkRecord {
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t action_count = 0;
  union {
    uint64_t allocation_id = 0;
    // All but this many bytes at the end are known to have pages.
    uint64_t unbacked;
  };
  union {
    uint64_t step_id = 0;
    uint64_t size_class;
    uint64_t freed_at_count;  // Only while pending.
  };
  // Neighbours in the region. `next` also chains the unused records.
  ChunkId previous = kNoChunk;
  ChunkId next = kNoChunk;
  union {
    uint32_t op_name = 0;
    ChunkId left;
    uint32_t lane;  // Only while pending.
  };
  union {
    uint32_t padding = 0;
    ChunkId right;
  };
  union {
    ChunkId next_in_bucket = kNoChunk;
    ChunkId parent;
  };
  // Breaks ties between equal holes. Wrapping after 65,536 regions is harmless.
  uint16_t region_rank = 0;
  ChunkState state = ChunkState::kLive;

  Extent extent() const { return {address, address + size}; }
  bool live() const { return state <= ChunkState::kLiveOnStream; }
};
static_assert(sizeof(ChunkRecord) == 64);

// The order of best fit: size, then region, then address.
inline bool ComesBefore(const ChunkRecord& a, const ChunkRecord& b) {
  if (a.region_rank != b.region_rank) return a.region_rank < b.region_rank;
  return a.address < b.address;
}
inline bool FitsBetter(const ChunkRecord& a, const ChunkRecord& b) {
  return a.size != b.size ? a.size < b.size : ComesBefore(a, b);
}

// The record of kNoChunk is a live chunk, larger than any other and without
// pages, whose links may be written freely. So the ends of a region and a
// failed search need no special case. Not thread-safe.
class ChunkTable {
 public:
  ChunkTable() : records_(1) {
    records_[0].size = records_[0].unbacked = 4 * kMaxBytes;
  }

  ChunkRecord& operator[](ChunkId id) {
    return *reinterpret_cast<ChunkRecord*>(
        reinterpret_cast<char*>(records_.data()) + ByteOffset(id));
  }
  const ChunkRecord& operator[](ChunkId id) const {
    return *reinterpret_cast<const ChunkRecord*>(
        reinterpret_cast<const char*>(records_.data()) + ByteOffset(id));
  }

  bool HasUnused() const { return unused_ != kNoChunk; }
  // Requires HasUnused(). The record's contents are stale.
  ChunkId Take() {
    const ChunkId id = unused_;
    unused_ = (*this)[id].next;
    return id;
  }
  void Return(ChunkId id) {
    (*this)[id].next = unused_;
    unused_ = id;
  }

  // Makes sure of `count` unused records. It may move the table. Throws
  // std::bad_alloc, changing nothing.
  void Reserve(int count);

  size_t capacity() const { return records_.capacity(); }

 private:
  static size_t ByteOffset(ChunkId id) { return static_cast<size_t>(id) * 8; }

  std::vector<ChunkRecord> records_;
  ChunkId unused_ = kNoChunk;
};

// The link that leads to a free chunk, in a tree or heap with the given root.
inline ChunkId& LinkFromParent(ChunkTable& chunks, ChunkId& root, ChunkId id) {
  const ChunkId parent = chunks[id].parent;
  if (parent == kNoChunk) return root;
  return chunks[parent].left == id ? chunks[parent].left : chunks[parent].right;
}

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_CHUNK_TABLE_H_
