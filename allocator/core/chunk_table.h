// The records of one arena's chunks. They are kept apart from the buffers,
// which the CPU may be unable to touch.
#ifndef BFC_ALLOCATOR_CORE_CHUNK_TABLE_H_
#define BFC_ALLOCATOR_CORE_CHUNK_TABLE_H_

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>

#include "allocator/base/extent.h"
#include "allocator/base/shared_field.h"
#include "allocator/base/units.h"
#include "allocator/platform/table_memory.h"

namespace bfc::internal {

// A record's offset in its table, in units of 8 bytes: x86 and Arm scale by 8
// for free when they load.
enum class ChunkId : uint32_t {};
inline constexpr ChunkId kNoChunk{0};

enum class ChunkState : uint8_t {
  kLive,
  kLiveOnStream,  // Its free has streams to wait for, so is never a fast one.
  kLeaving,       // A thread has begun to free it.
  kFree,
  kSetAside,  // Free, but neither merged nor in the free index.
  kPending,   // Freed, but not yet safe for every request.
};

// The requests that a region is for: see PlacementRules::largest_small.
enum class Zone : uint8_t { kLarge, kSmall };

// One cache line. The unions hold a live chunk's field, then a free or pending
// one's. `address`, `next_in_bucket` and `state` are shared fields, which
// LiveTable::View reads from other threads.
struct alignas(64) ChunkRecord {
  Address address{};
  Bytes size{};
  uint64_t action_count = 0;
  union {
    uint64_t allocation_id = 0;
    // All but this many bytes at the end have pages, and have been used before.
    Bytes unready;
  };
  union {
    uint64_t step_id = 0;
    struct {
      uint32_t size_class;
      ChunkId parent;
    };
    uint64_t freed_at_count;  // Only while pending.
  };
  // Neighbours in the region. `next` also chains the unused records.
  ChunkId previous = kNoChunk;
  ChunkId next = kNoChunk;
  union {
    uint32_t op_name = 0;
    ChunkId left;
    ChunkId next_set_aside;
    uint32_t queue;  // Only while pending.
  };
  union {
    uint32_t padding = 0;
    ChunkId right;
    uint32_t streams_awaited;  // Only while pending.
  };
  ChunkId next_in_bucket = kNoChunk;
  // Breaks ties between equal holes. Wrapping after 65,536 regions is harmless.
  uint16_t region_rank = 0;
  Zone zone = Zone::kLarge;
  ChunkState shared_state = ChunkState::kFree;

  ChunkState state() const { return Peek(shared_state); }
  void set_state(ChunkState state) { Publish(shared_state, state); }
  bool live() const { return state() <= ChunkState::kLeaving; }
  // Whether anyone may have it.
  bool idle() const {
    const ChunkState now = state();
    return now == ChunkState::kFree || now == ChunkState::kSetAside;
  }
  Extent extent() const { return Extent::At(address, size); }
  Bytes requested() const { return size - Bytes{padding}; }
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

inline ChunkRecord& RecordIn(ChunkRecord* records, ChunkId id) {
  return *reinterpret_cast<ChunkRecord*>(reinterpret_cast<char*>(records) +
                                         static_cast<size_t>(id) * 8);
}

// The record of kNoChunk is a leaving chunk, larger than any other and never
// ready, whose links may be written freely. So the ends of a region and a
// failed search need no special case. Not thread-safe.
class ChunkTable {
 public:
  ChunkTable() : records_(1) {
    records_[0].size = records_[0].unready = 4 * kMaxBytes;
    records_[0].set_state(ChunkState::kLeaving);
  }

  ChunkRecord& operator[](ChunkId id) { return RecordIn(records_.data(), id); }
  const ChunkRecord& operator[](ChunkId id) const {
    return RecordIn(const_cast<ChunkRecord*>(records_.data()), id);
  }

  bool HasUnused() const { return unused_ != kNoChunk; }
  bool HasUnused(int count) const;
  // Requires HasUnused(). The record's contents are stale.
  ChunkId Take() {
    assert(HasUnused());
    const ChunkId id = unused_;
    unused_ = (*this)[id].next;
    return id;
  }
  // An unused record has no size, so a stale id can be told.
  void Return(ChunkId id) {
    (*this)[id].size = kNoBytes;
    (*this)[id].next = unused_;
    unused_ = id;
  }

  // Makes sure of `count` unused records. It may move the table. Throws
  // std::bad_alloc, changing nothing.
  void Reserve(int count);

  size_t capacity() const { return records_.capacity(); }

 private:
  Table<ChunkRecord> records_;
  ChunkId unused_ = kNoChunk;
};

// The first chunk of the run of idle ones that `id` is in.
inline ChunkId StartOfIdleRun(const ChunkTable& chunks, ChunkId id) {
  while (chunks[chunks[id].previous].idle()) id = chunks[id].previous;
  return id;
}

// The idle chunks from one on, as if they had merged.
struct IdleRun {
  IdleRun(const ChunkTable& chunks, ChunkId first)
      : extent(chunks[first].extent()), after(first) {
    for (; chunks[after].idle(); after = chunks[after].next) {
      extent.end = chunks[after].extent().end;
      action_count = std::max(action_count, chunks[after].action_count);
    }
  }

  Extent extent;
  uint64_t action_count = 0;
  ChunkId after;
};

// The link that leads to a free chunk, in a tree or heap with the given root.
inline ChunkId& LinkFromParent(ChunkTable& chunks, ChunkId& root, ChunkId id) {
  const ChunkId parent = chunks[id].parent;
  if (parent == kNoChunk) return root;
  return chunks[parent].left == id ? chunks[parent].left : chunks[parent].right;
}

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_CHUNK_TABLE_H_
