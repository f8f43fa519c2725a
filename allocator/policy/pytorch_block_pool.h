#ifndef BFC_ALLOCATOR_POLICY_PYTORCH_BLOCK_POOL_H_
#define BFC_ALLOCATOR_POLICY_PYTORCH_BLOCK_POOL_H_

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "allocator/base/allocation.h"
#include "allocator/base/extent.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/growth/supply.h"
#include "allocator/policy/pytorch_rules.h"

namespace bfc::internal {

// The memory of one pool, stream and size class under policy=pytorch: an Arena
// whose regions are segments. In an expandable segment, a stretch without pages
// is a chunk that is set aside.
//
// A call that throws std::bad_alloc loses no memory. Not thread-safe.
class PyTorchBlockPool {
 public:
  struct Key {
    Pool pool = Pool::kCommon;
    std::optional<Stream> stream;
    bool small = false;

    auto operator<=>(const Key&) const = default;
  };

  // What the block pools of one allocator share.
  struct Context {
    PyTorchRules rules;
    Supply& supply;
    // Waits until the device is done with what is free. False if it cannot.
    std::function<bool()> quiesce;
    // Each segment's block pool, by its first address.
    std::map<Address, PyTorchBlockPool*> owners;
    // If set, the next segment's place among equal blocks, instead of its age.
    std::optional<uint16_t> next_rank;
  };

  PyTorchBlockPool(Context& context, const Key& key)
      : context_(context), key_(key) {}
  // Gives everything back.
  ~PyTorchBlockPool();
  PyTorchBlockPool(const PyTorchBlockPool&) = delete;
  PyTorchBlockPool& operator=(const PyTorchBlockPool&) = delete;

  // These two return a free chunk of at least `size`, or kNoChunk.
  ChunkId Search(Bytes size);
  ChunkId Grow(Bytes size);

  // These two give memory back until `wanted` has gone, and return how much
  // did. The second takes only segments that PyTorch would not split.
  Bytes ReleaseIdle(Bytes wanted);
  Bytes ReleaseOversize(Bytes wanted);
  // Requires IsWholeSegment().
  bool ReleaseSegment(ChunkId id);
  bool IsWholeSegment(ChunkId id) const {
    const ChunkRecord& chunk = arena_[id];
    return chunk.previous == kNoChunk && chunk.next == kNoChunk &&
           chunk.state() == ChunkState::kFree && !rules().expandable();
  }
  // What ReleaseIdle() could give.
  Bytes ReleasableBytes() const;

  // For a replay. Adds a segment, or pages at `offset` in the first expandable
  // one. Null if they cannot be had.
  const RegionRecord* Restore(Bytes offset, Bytes size);
  // The free chunk that holds all of `extent`, or kNoChunk. Call it only to
  // allocate there.
  ChunkId FreeChunkAround(Extent extent);

  const Key& key() const { return key_; }
  Arena& arena() { return arena_; }
  const Arena& arena() const { return arena_; }

 private:
  const PyTorchRules& rules() const { return context_.rules; }
  Bytes page_size() const { return rules().PageSize(key_.small); }
  // Rounded down, and up.
  Bytes InWholePages(Bytes size) const;
  Bytes InPages(Bytes size) const;
  bool IsUnmapped(ChunkId id) const {
    return arena_[id].state() == ChunkState::kSetAside;
  }

  ChunkId AddSegment(Bytes size);
  ChunkId AddRange(Bytes least);
  ChunkId AddRegion(Extent extent);
  void RemoveRegion(Address address);
  uint16_t NextRank();

  ChunkId PassOverGrowable(ChunkId id, Bytes size);
  ChunkId FindRoomToGrow(Bytes size);
  bool Commit(Extent pages);
  ChunkId Map(ChunkId unmapped, Bytes size);
  Extent PagesInside(ChunkId id) const;
  Bytes Unmap(ChunkId id);

  Context& context_;
  const Key key_;
  Arena arena_;
  std::map<Address, ChunkId> unmapped_;
  uint16_t next_age_ = 0;
  // Where FreeChunkAround() has been asked, so that it need not walk far.
  std::set<Address> landmarks_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_POLICY_PYTORCH_BLOCK_POOL_H_
