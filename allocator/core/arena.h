#ifndef BFC_ALLOCATOR_CORE_ARENA_H_
#define BFC_ALLOCATOR_CORE_ARENA_H_

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include "allocator/base/extent.h"
#include "allocator/base/op_name.h"
#include "allocator/base/shared_field.h"
#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/free_index.h"
#include "allocator/core/live_table.h"
#include "allocator/core/placement_rules.h"
#include "allocator/core/size_cache.h"
#include "allocator/core/usage.h"

namespace bfc::internal {

struct RegionRecord {
  Extent extent;
  uint32_t ordinal = 0;  // In order of creation.
  // Never changes: splits and merges keep the lower chunk's record.
  ChunkId first = kNoChunk;
  Address used_end{};  // Nothing above it has been handed out.
  Zone zone = Zone::kLarge;
};

// Best fit with coalescing, over regions that others supply. Deterministic, and
// never touches the memory. Not thread-safe.
//
// The Try methods are the common cases, whole; one that fails changes nothing.
// The rest are their steps, from which growth, alignment and streams are built.
// A chunk is "detached" while it is in no table or index.
class Arena {
 public:
  // Allocation ids and action counts start after `first_serial`.
  explicit Arena(const PlacementRules& rules = {}, uint64_t first_serial = 0);

  // False if the request is empty, or the largest so far.
  bool IsUsual(Bytes bytes) const {
    return bytes - Bytes{1} < usage_.largest_alloc_size;
  }

  // These take a usual request, whose `size` is `bytes` rounded up to
  // `alignment`. TryCarve() fails if the best fit is not ready or not aligned,
  // or if Reserve() is due.
  [[gnu::always_inline]] Address TryReuse(Bytes bytes, Bytes size,
                                          Bytes alignment,
                                          const OpLabel& label) {
    if (size > SizeCache::kLargest) return kNoAddress;
    const ChunkId id = cache_.Top(size);
    if (id == kNoChunk) return kNoAddress;
    ChunkRecord& chunk = chunks_[id];
    const Address address = chunk.address;
    if (!Suits(address, alignment)) [[unlikely]]
      return kNoAddress;
    if (address == kNoAddress) __builtin_unreachable();
    cache_.Pop(size, chunk);
    Label(chunk, size, bytes, label);
    return address;
  }
  [[gnu::always_inline]] Address TryCarve(Bytes bytes, Bytes size,
                                          Bytes alignment,
                                          const OpLabel& label) {
    FreeIndex& free = IndexOf(ZoneFor(size));
    const ChunkId filed = free.BestFiled(chunks_, size);
    return free.NewestFitsBetter(chunks_, filed, size)
               ? TryCarve</*kNewest=*/true>(free, free.newest(), bytes, size,
                                            alignment, label)
               : TryCarve</*kNewest=*/false>(free, filed, bytes, size,
                                             alignment, label);
  }

  // The link to the live or cached chunk at `address`, or one to kNoChunk.
  [[gnu::always_inline]] ChunkId* LinkTo(Address address) {
    return live_.LinkTo(chunks_, address);
  }
  // These free a live chunk.
  [[gnu::always_inline]] bool TryCache(ChunkId id) {
    ChunkRecord& chunk = chunks_[id];
    const Bytes size = chunk.size;
    if (size > rules_.largest_cached || !cache_.HasRoom(size)) return false;
    chunk.action_count = usage_.NoteFree(size, size - Bytes{chunk.padding});
    cache_.Push(size, id, chunk);
    chunk.set_state(ChunkState::kSetAside);
    return true;
  }
  // Returns what it has merged into.
  [[gnu::always_inline]] ChunkId FreeAndMerge(ChunkId* link) {
    const ChunkId id = *link;
    Retire(link);
    return Merge(id, chunks_[id].action_count);
  }

  // Makes room for the records that one request can need. Throws
  // std::bad_alloc, changing no chunk.
  void Reserve(int more_records = 0);
  bool IsReserved(int more_records = 0) const {
    return chunks_.HasUnused(kRecordsPerRequest + more_records);
  }
  // If the tables are far too large, replaces them and renumbers every chunk.
  // Requires that none is set aside, pending or leaving. Throws std::bad_alloc,
  // changing nothing.
  bool Shrink();

  // Adds a region as one free chunk, none of which is ready. Requires
  // Reserve(). Throws std::bad_alloc, changing nothing.
  void AddRegion(Extent extent, uint32_t ordinal, Zone zone = Zone::kLarge);
  // Requires that the region is one free chunk.
  void RemoveRegion(Address address);
  // Null if `address` is in none.
  const RegionRecord* RegionAt(Address address) const;
  const std::map<Address, RegionRecord>& regions() const { return regions_; }

  Zone ZoneFor(Bytes size) const {
    return static_cast<Zone>(size <= rules_.largest_small);
  }
  ChunkId BestFit(Bytes size, Zone zone = Zone::kLarge) const {
    return free_[static_cast<size_t>(zone)].BestFit(chunks_, size);
  }
  // kNoChunk unless a chunk that is live, and not leaving, begins there.
  ChunkId FindLive(Address address) {
    const ChunkId id = *LinkTo(address);
    return chunks_[id].state() < ChunkState::kLeaving ? id : kNoChunk;
  }
  // Any chunk, in O(chunks of the region). kNoChunk outside the regions.
  ChunkId FindContaining(Address address) const;
  // The free chunks of each zone in turn. If `visit` returns false, the rest of
  // that zone is passed over.
  template <typename Visit>
  void VisitLargestFirst(Visit visit) const {
    for (const FreeIndex& free : free_) free.VisitLargestFirst(chunks_, visit);
  }
  // Every chunk, in address order.
  template <typename Visit>
  void VisitAll(Visit visit) const {
    for (const auto& [address, region] : regions_) {
      for (ChunkId id = region.first; id != kNoChunk; id = chunks_[id].next) {
        visit(id);
      }
    }
  }

  // Out of and into the free index, with no merging.
  [[gnu::always_inline]] void Detach(ChunkId id) {
    assert(chunks_[id].state() == ChunkState::kFree);
    IndexOf(chunks_[id].zone).Remove(chunks_, id);
  }
  [[gnu::always_inline]] void Attach(ChunkId id) {
    assert(chunks_[id].state() == ChunkState::kFree);
    IndexOf(chunks_[id].zone).Insert(chunks_, id);
  }

  bool ShouldSplit(ChunkId id, Bytes size) const {
    return chunks_[id].size - size >= std::min(size, rules_.split_bytes);
  }
  // Leaves a detached chunk its first `size` bytes, and returns the rest,
  // detached and in the same state. Requires Reserve().
  ChunkId Split(ChunkId id, Bytes size);
  // Joins a detached chunk's next neighbour, also detached, to it.
  [[gnu::always_inline]] void AbsorbNext(ChunkId id) {
    ChunkRecord& chunk = chunks_[id];
    const ChunkId next_id = chunk.next;
    const ChunkRecord& next = chunks_[next_id];
    assert(!next.live() && chunk.extent().end == next.address);
    chunk.unready =
        chunk.unready == kNoBytes ? next.unready : chunk.unready + next.size;
    chunk.size += next.size;
    chunk.next = next.next;
    chunks_[next.next].previous = id;
    chunks_.Return(next_id);
  }

  // Hands out a detached chunk.
  void Allocate(ChunkId id, Bytes bytes, const OpLabel& label);
  // Takes a live chunk back, leaving it detached.
  void Retire(ChunkId id) { Retire(LinkTo(chunks_[id].address)); }
  // Frees a detached chunk, and returns what it has merged into. That has the
  // latest action count of its parts.
  ChunkId Coalesce(ChunkId id);

  // The chunks that are set aside: cached or parked.
  ChunkId Cached(Bytes size) const {
    return size <= SizeCache::kLargest ? cache_.Top(size) : kNoChunk;
  }
  // Detaches the chunk that Cached() returns.
  void Uncache(ChunkId id);
  bool MayHaveCached() const { return cache_.used(); }
  // Detaches every cached chunk, and gives it to `take`.
  template <typename Take>
  void EmptyCache(Take take) {
    cache_.VisitAll(chunks_, [&](ChunkId id) {
      Forget(id);
      take(id);
    });
    cache_.Clear();
  }
  // Sets a detached chunk aside, where no request finds it.
  void Park(ChunkId id) {
    chunks_[id].next_set_aside = std::exchange(parked_, id);
    chunks_[id].set_state(ChunkState::kSetAside);
  }
  // Detaches every parked chunk, and gives it to `take`.
  template <typename Take>
  void Unpark(Take take) {
    VisitChain(std::exchange(parked_, kNoChunk), take);
  }
  template <typename Visit>
  void VisitSetAside(Visit visit) const {
    VisitChain(parked_, visit);
    cache_.VisitAll(chunks_, visit);
  }

  ChunkRecord& operator[](ChunkId id) { return chunks_[id]; }
  const ChunkRecord& operator[](ChunkId id) const { return chunks_[id]; }
  const ChunkTable& chunks() const { return chunks_; }
  LiveTable::View live_view() { return live_.ViewOf(chunks_); }

  const PlacementRules& rules() const { return rules_; }
  const Usage& usage() const { return usage_; }
  void ResetLargestAllocation() { usage_.largest_alloc_size = kNoBytes; }
  uint64_t allocations() const { return usage_.allocations - first_serial_; }
  uint64_t frees() const { return usage_.actions - usage_.allocations; }
  size_t metadata_bytes() const;

 private:
  // A new region, an alignment gap, a remainder, and that of a pending run.
  static constexpr int kRecordsPerRequest = 4;

  FreeIndex& IndexOf(Zone zone) { return free_[static_cast<size_t>(zone)]; }

  static constexpr bool Suits(Address address, Bytes alignment) {
    return (__builtin_constant_p(alignment) && alignment == kGranule) ||
           IsAligned(address, alignment);
  }

  template <bool kNewest>
  [[gnu::always_inline]] Address TryCarve(FreeIndex& free, ChunkId id,
                                          Bytes bytes, Bytes size,
                                          Bytes alignment,
                                          const OpLabel& label) {
    ChunkRecord& chunk = chunks_[id];
    const Address address = chunk.address;
    if (chunk.size - size < chunk.unready || !Suits(address, alignment))
        [[unlikely]] {
      return kNoAddress;
    }
    const bool split = ShouldSplit(id, size);
    if (split ? !chunks_.HasUnused() : chunk.size > usage_.largest_alloc_size)
        [[unlikely]] {
      return kNoAddress;
    }
    if constexpr (kNewest) {
      free.ReplaceNewest(split ? SplitOff(id, size, ChunkState::kFree)
                               : kNoChunk);
    } else {
      free.Unfile(chunks_, id);
      if (split) free.Insert(chunks_, SplitOff(id, size, ChunkState::kFree));
    }
    Label(chunk, chunk.size, bytes, label);
    live_.Insert(id, chunk);
    return address;
  }

  [[gnu::always_inline]] ChunkId SplitOff(ChunkId id, Bytes size,
                                          ChunkState state) {
    const ChunkId rest_id = chunks_.Take();
    ChunkRecord& chunk = chunks_[id];
    ChunkRecord& rest = chunks_[rest_id];
    assert(size < chunk.size);
    Publish(rest.address, chunk.address + size);
    rest.size = chunk.size - size;
    rest.action_count = chunk.action_count;
    rest.unready = chunk.unready;
    rest.previous = id;
    rest.next = chunk.next;
    rest.region_rank = chunk.region_rank;
    rest.zone = chunk.zone;
    rest.set_state(state);
    chunks_[chunk.next].previous = rest_id;
    chunk.next = rest_id;
    chunk.size = size;
    return rest_id;
  }

  [[gnu::always_inline]] void Label(ChunkRecord& chunk, Bytes size, Bytes bytes,
                                    const OpLabel& label) {
    assert(!chunk.live() && bytes <= size);
    chunk.action_count = usage_.NoteAllocation(size, bytes);
    chunk.allocation_id = usage_.allocations;
    chunk.step_id = label.step_id;
    chunk.op_name = label.op_name.id();
    chunk.padding = static_cast<uint32_t>(Raw(size - bytes));
    chunk.set_state(ChunkState::kLive);
  }

  [[gnu::always_inline]] void Retire(ChunkId* link) {
    ChunkRecord& chunk = chunks_[*link];
    assert(chunk.live());
    LiveTable::Unlink(link, chunk);
    chunk.action_count = usage_.NoteFree(chunk.size, chunk.requested());
    chunk.unready = kNoBytes;
  }

  [[gnu::always_inline]] ChunkId Merge(ChunkId id, uint64_t action_count) {
    ChunkRecord& chunk = chunks_[id];
    const ChunkId previous = chunk.previous;
    FreeIndex& free = IndexOf(chunk.zone);
    chunk.set_state(ChunkState::kFree);
    if (chunks_[chunk.next].state() == ChunkState::kFree) {
      free.Remove(chunks_, chunk.next);
      AbsorbNext(id);
    }
    if (chunks_[previous].state() == ChunkState::kFree) {
      free.Remove(chunks_, previous);
      chunks_[previous].action_count = action_count;
      AbsorbNext(previous);
      id = previous;
    }
    free.Insert(chunks_, id);
    return id;
  }

  template <typename Visit>
  void VisitChain(ChunkId id, Visit visit) const {
    while (id != kNoChunk) visit(std::exchange(id, chunks_[id].next_set_aside));
  }
  // Takes a cached chunk out of the live table.
  void Forget(ChunkId id);

  ChunkTable chunks_;
  LiveTable live_;

  ChunkId parked_ = kNoChunk;
  const PlacementRules rules_;
  Usage usage_;
  SizeCache cache_;
  std::array<FreeIndex, 2> free_;  // By zone.
  const uint64_t first_serial_;
  std::map<Address, RegionRecord> regions_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_ARENA_H_
