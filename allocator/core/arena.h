#ifndef BFC_ALLOCATOR_CORE_ARENA_H_
#define BFC_ALLOCATOR_CORE_ARENA_H_

#include <algorithm>
#include <cstdint>
#include <map>

#include "absl/base/attributes.h"
#include "allocator/core/chunk_label.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/extent.h"
#include "allocator/core/free_index.h"
#include "allocator/core/live_table.h"
#include "allocator/core/usage.h"

namespace bfc::internal {

struct RegionRecord {
  Extent extent;
  uint32_t ordinal = 0;  // In order of creation.
  // Never changes: splits and merges keep the lower chunk's record.
  ChunkId first = kNoChunk;
};

// Exact best fit with immediate coalescing, over regions that others supply.
// Deterministic, and never touches the memory. Not thread-safe.
//
// TryAllocate() and TryFree() are the common cases, whole. The rest are their
// steps, from which growth, alignment and streams are built. A chunk is
// "detached" while it is neither live nor in the free index.
class Arena {
 public:
  // A hole is split if what remains is at least the request or `split_bytes`.
  // Allocation ids and action counts start after `first_serial`.
  Arena(uint64_t split_bytes, uint64_t first_serial);

  // The address; or 0, changing nothing, if the request is empty or the largest
  // so far, if its best fit lacks pages, or if Reserve() is due.
  ABSL_ATTRIBUTE_ALWAYS_INLINE uint64_t TryAllocate(uint64_t bytes,
                                                    const ChunkLabel& label) {
    if (bytes - 1 >= usage_.largest_alloc_size) [[unlikely]]
      return 0;
    const uint64_t size = RoundUp(bytes, kGranule);
    const ChunkId filed = free_.BestFiled(chunks_, size);
    return free_.NewestFitsBetter(chunks_, filed, size)
               ? TryCarve</*kNewest=*/true>(free_.newest(), bytes, label)
               : TryCarve</*kNewest=*/false>(filed, bytes, label);
  }

  // False, changing nothing, unless `address` is live and on no stream.
  ABSL_ATTRIBUTE_ALWAYS_INLINE bool TryFree(uint64_t address) {
    ChunkId* link = live_.LinkTo(chunks_, address);
    const ChunkId id = *link;
    if (id == kNoChunk || chunks_[id].state != ChunkState::kLive) [[unlikely]] {
      return false;
    }
    Retire(link);
    Coalesce(id);
    return true;
  }

  // Makes room for the records that one request can need. Throws
  // std::bad_alloc, changing no chunk.
  void Reserve();

  // Adds a region as one free chunk. Requires Reserve().
  void AddRegion(Extent extent, uint32_t ordinal, bool backed);
  // Requires that the region is one free chunk.
  void RemoveRegion(uint64_t address);
  // Null if `address` is in none.
  const RegionRecord* RegionAt(uint64_t address) const;
  const std::map<uint64_t, RegionRecord>& regions() const { return regions_; }

  ChunkId BestFit(uint64_t size) const { return free_.BestFit(chunks_, size); }
  ChunkId FindLive(uint64_t address) { return *live_.LinkTo(chunks_, address); }
  // Any chunk, in O(chunks of the region). kNoChunk outside the regions.
  ChunkId FindContaining(uint64_t address) const;
  template <typename Visit>
  void VisitLargestFirst(Visit visit) const {
    free_.VisitLargestFirst(chunks_, visit);
  }

  // Out of and into the free index, with no merging.
  ABSL_ATTRIBUTE_ALWAYS_INLINE void Detach(ChunkId id) {
    free_.Remove(chunks_, id);
  }
  ABSL_ATTRIBUTE_ALWAYS_INLINE void Attach(ChunkId id) {
    free_.Insert(chunks_, id);
  }

  bool ShouldSplit(ChunkId id, uint64_t size) const {
    return chunks_[id].size - size >= std::min(size, split_bytes_);
  }
  // Leaves a detached chunk its first `size` bytes, and returns the rest,
  // detached and in the same state. Requires Reserve().
  ChunkId Split(ChunkId id, uint64_t size);
  // Joins a detached chunk's next neighbour, also detached, to it.
  ABSL_ATTRIBUTE_ALWAYS_INLINE void AbsorbNext(ChunkId id) {
    ChunkRecord& chunk = chunks_[id];
    const ChunkId next_id = chunk.next;
    const ChunkRecord& next = chunks_[next_id];
    chunk.unbacked =
        chunk.unbacked == 0 ? next.unbacked : chunk.unbacked + next.size;
    chunk.size += next.size;
    chunk.next = next.next;
    chunks_[next.next].previous = id;
    chunks_.Return(next_id);
  }

  // Hands out a detached chunk.
  void Allocate(ChunkId id, uint64_t bytes, const ChunkLabel& label);
  // Takes a live chunk back, leaving it detached.
  void Retire(ChunkId id) {
    Retire(live_.LinkTo(chunks_, chunks_[id].address));
  }
  // Frees a detached chunk, and returns what it has merged into.
  ABSL_ATTRIBUTE_ALWAYS_INLINE ChunkId Coalesce(ChunkId id) {
    ChunkRecord& chunk = chunks_[id];
    const ChunkId previous = chunk.previous;
    chunk.state = ChunkState::kFree;
    if (chunks_[chunk.next].state == ChunkState::kFree) {
      Detach(chunk.next);
      AbsorbNext(id);
    }
    if (chunks_[previous].state == ChunkState::kFree) {
      Detach(previous);
      chunks_[previous].action_count = chunk.action_count;
      AbsorbNext(previous);
      id = previous;
    }
    Attach(id);
    return id;
  }

  ChunkRecord& operator[](ChunkId id) { return chunks_[id]; }
  const ChunkRecord& operator[](ChunkId id) const { return chunks_[id]; }
  const ChunkTable& chunks() const { return chunks_; }

  const Usage& usage() const { return usage_; }
  void ResetLargestAllocation() { usage_.largest_alloc_size = 0; }
  uint64_t allocations() const { return usage_.allocations - first_serial_; }
  uint64_t frees() const { return usage_.actions - usage_.allocations; }
  uint64_t metadata_bytes() const;

 private:
  template <bool kNewest>
  ABSL_ATTRIBUTE_ALWAYS_INLINE uint64_t TryCarve(ChunkId id, uint64_t bytes,
                                                 const ChunkLabel& label) {
    const ChunkRecord& chunk = chunks_[id];
    const uint64_t size = RoundUp(bytes, kGranule);
    if (chunk.size - size < chunk.unbacked) [[unlikely]]
      return 0;
    if (ShouldSplit(id, size)) {
      if (!chunks_.HasUnused()) [[unlikely]]
        return 0;
      if constexpr (kNewest) {
        free_.ReplaceNewest(SplitFree(id, size));
      } else {
        free_.Unfile(chunks_, id);
        Attach(SplitFree(id, size));
      }
    } else {
      if (chunk.size > usage_.largest_alloc_size) [[unlikely]]
        return 0;
      if constexpr (kNewest) {
        free_.ReplaceNewest(kNoChunk);
      } else {
        free_.Unfile(chunks_, id);
      }
    }
    const uint64_t address = chunk.address;
    MakeLive(id, bytes, label);
    return address;
  }

  ABSL_ATTRIBUTE_ALWAYS_INLINE ChunkId SplitFree(ChunkId id, uint64_t size) {
    const ChunkId rest_id = chunks_.Take();
    ChunkRecord& chunk = chunks_[id];
    ChunkRecord& rest = chunks_[rest_id];
    rest.address = chunk.address + size;
    rest.size = chunk.size - size;
    rest.action_count = chunk.action_count;
    rest.unbacked = chunk.unbacked;
    rest.previous = id;
    rest.next = chunk.next;
    rest.region_rank = chunk.region_rank;
    rest.state = ChunkState::kFree;
    chunks_[chunk.next].previous = rest_id;
    chunk.next = rest_id;
    chunk.size = size;
    return rest_id;
  }

  ABSL_ATTRIBUTE_ALWAYS_INLINE void MakeLive(ChunkId id, uint64_t bytes,
                                             const ChunkLabel& label) {
    ChunkRecord& chunk = chunks_[id];
    usage_.NoteAllocation(chunk.size, bytes);
    chunk.state = ChunkState::kLive;
    chunk.action_count = usage_.actions;
    chunk.allocation_id = usage_.allocations;
    chunk.step_id = label.step_id;
    chunk.op_name = label.op_name;
    chunk.padding = static_cast<uint32_t>(chunk.size - bytes);
    live_.Insert(id, chunk);
  }

  ABSL_ATTRIBUTE_ALWAYS_INLINE void Retire(ChunkId* link) {
    ChunkRecord& chunk = chunks_[*link];
    *link = chunk.next_in_bucket;
    usage_.NoteFree(chunk.size, chunk.size - chunk.padding);
    chunk.action_count = usage_.actions;
    chunk.unbacked = 0;
  }

  ChunkTable chunks_;
  LiveTable live_;
  const uint64_t split_bytes_;
  Usage usage_;
  FreeIndex free_;
  const uint64_t first_serial_;
  std::map<uint64_t, RegionRecord> regions_;  // By address.
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_ARENA_H_
