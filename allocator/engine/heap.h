#ifndef BFC_ALLOCATOR_ENGINE_HEAP_H_
#define BFC_ALLOCATOR_ENGINE_HEAP_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "allocator/base/allocation.h"
#include "allocator/base/extent.h"
#include "allocator/base/op_name.h"
#include "allocator/base/stats.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/engine/journal.h"
#include "allocator/engine/peaks.h"
#include "allocator/engine/placer.h"
#include "allocator/engine/shared_state.h"
#include "allocator/engine/snapshot.h"
#include "allocator/engine/stream_safety.h"
#include "allocator/growth/grower.h"
#include "allocator/streams/pending_frees.h"
#include "allocator/threads/remote_frees.h"

namespace bfc::internal {

// What any thread may read of a heap without its lock. All are hints, to be
// checked under the lock.
struct alignas(64) HeapHints {
  // Around the regions of one zone.
  struct Span {
    bool Contains(Address address) const {
      return lowest.load(std::memory_order_relaxed) <= address &&
             address < highest.load(std::memory_order_relaxed);
    }

    std::atomic<Address> lowest = Address{UINT64_MAX};
    std::atomic<Address> highest = Address{0};
  };

  bool MayContain(Address address) const {
    return spans[0].Contains(address) || spans[1].Contains(address);
  }

  std::array<Span, 2> spans;
  std::atomic<uint64_t> key_hash = 0;
  std::atomic<bool> wants_events = false;
};

// A complete allocator for one thread at a time, over its own addresses: an
// arena, its growth, and its pending frees. A method that throws std::bad_alloc
// changes no buffer and loses no memory.
//
// heap_allocate.cc, heap_free.cc, heap_resize.cc and heap.cc hold its parts,
// and heap_inline.h the methods that are declared inline.
class Heap {
 public:
  // Each shard numbers its allocations from its own multiple of this.
  static constexpr uint64_t kSerialsPerShard = uint64_t{1} << 48;

  // Which calls need nothing done but placing and counting.
  struct FastPathFlags {
    bool Admits(Stream stream) const {
      return (static_cast<uintptr_t>(stream) & stream_mask) == stream_match;
    }

    bool AdmitsFree(const Usage& usage, const ChunkRecord& chunk) const {
      return usage.bytes_in_use - chunk.size >= frees_down_to;
    }

    bool plain_requests = false;
    Bytes frees_down_to{UINT64_MAX};  // Of bytes in use.
    uintptr_t stream_mask = 0;
    uintptr_t stream_match = 1;
  };

  // What is left to do after a call, once the lock is let go.
  struct DeferredWork {
    explicit operator bool() const { return settle | cut_journal | trim; }

    bool settle = false;
    bool cut_journal = false;
    bool trim = false;
  };

  Heap(SharedState& shared, RemoteFrees& remote_frees, HeapHints& hints,
       uint32_t index, Bytes first_range);

  // Allocating. Each gives kNoAddress if it fails.
  //
  // In memory that is ready. Requires Serves(), and a valid alignment.
  inline Address TryAllocate(Bytes bytes, size_t alignment,
                             std::optional<Stream> stream,
                             const OpLabel& label);
  // The same, but it may leave a gap for the alignment.
  Address TryAllocateSlow(const Request& request) noexcept;
  // Where the policy puts it. Without `donors`, only in memory that is held.
  Address Allocate(const RoundedRequest& rounded,
                   std::optional<Grower::Donors> donors);
  // By best fit, for any stream. Without `donors`, the same.
  Address Lend(const RoundedRequest& rounded,
               std::optional<Grower::Donors> donors);
  // The same in memory that this shard's work may still be using, having told
  // the device to put the request's stream behind that work.
  Address LendInOrder(const RoundedRequest& rounded);
  // The last resort: anywhere at all that the request can go, in O(holes).
  Address AllocateAnywhere(const RoundedRequest& rounded,
                           Grower::Donors donors);
  // Only if all of it is free.
  Address AllocateAt(Address address, const RoundedRequest& rounded);

  // Resizing a live chunk, which counts as a free and an allocation but keeps
  // its id. Each gives the buffer's address, or kNoAddress and changes nothing.
  Address ResizeInPlace(ChunkId id, Bytes bytes, Grower::Donors donors);
  // Grows a large buffer by moving its pages, unless a copy would fit in memory
  // that is held.
  Address Relocate(ChunkId id, Bytes bytes, Grower::Donors donors);

  // Freeing. False, changing nothing, if no live buffer is at `address`.
  //
  // Only a buffer that has no stream to wait for, by its link in the arena.
  // It calls no backing or watcher, and returns the bytes requested, or none.
  inline Bytes TryFree(ChunkId* link, std::optional<Stream> stream);
  bool Free(Address address, std::optional<Stream> stream);
  bool RecordStream(Address address, Stream stream);
  // Empty for all streams.
  void NoteAlive(std::optional<Stream> stream);
  // Lets other threads free without the lock, for as long as they go on to.
  void AcceptRemoteFrees();
  void RefuseRemoteFrees();
  void DrainRemoteFrees() {
    if (remote_frees_.any_posted()) FreePosted();
  }

  // The rest.
  bool Serves(std::optional<Stream> stream) const {
    return safety.key().pool == Pool::kCommon && safety.IsOwn(stream);
  }
  bool HasNoBuffers() const;
  // StreamSafety describes these two.
  void Reassign(const ShardKey& key);
  void Share();
  // Merges what was parked, as far as it cannot spoil another thread's wait.
  void Unpark();
  // Merges the cache. False if it held nothing.
  bool Flush() { return placer_.FlushCache(); }
  Bytes IdleBytes() const {
    return grower->held_bytes() - arena.usage().bytes_in_use -
           pending.index().bytes();
  }
  Bytes SpareBytes();
  Bytes Trim(Bytes bytes);
  // Trims only what Options::keep_free does not allow.
  void TrimExcess();
  void ShrinkTables();

  // To be called when what SharedState says has changed.
  void UpdateFastPath();
  bool OverBudget() const { return peak_budget.IsExceededBy(arena.usage()); }
  // A trace must show the peak that the statistics do, so while one is recorded
  // an allocation that could be a peak is made with all shards locked.
  bool NeedsAllLocks(Bytes bytes, Bytes size) const {
    return recording_ &&
           shared_.shard_count.load(std::memory_order_relaxed) > 1 &&
           peak_budget.IsExceededBy(arena.usage(), {size, bytes});
  }
  bool HasDeferredWork() const {
    return OverBudget() || journal.full() || wants_trim_;
  }
  DeferredWork TakeDeferredWork() {
    return {OverBudget() && !StayWithinBudget(), journal.full(),
            std::exchange(wants_trim_, false)};
  }

  Allocation Describe(ChunkId id) const;
  void AddStats(Stats& stats) const;
  ArenaCopy Copy();

  FastPathFlags fast_path;
  PeakBudget peak_budget;
  Arena arena;
  const std::unique_ptr<Grower> grower;
  PendingFrees pending;
  StreamSafety safety;
  JournalPage journal;

 private:
  static constexpr uint32_t kDetoursBetweenLooks = 16384;

  void Reserve(int more_records = 0);
  // Whether it would take the pool to addresses that it has not used.
  bool IsFresh(const Place& place) const;
  bool CacheMayStay();
  bool Extend(Bytes size, Zone zone, Grower::Donors donors);
  Address AllocateIn(const std::optional<Place>& place,
                     const RoundedRequest& rounded,
                     std::optional<Grower::Donors> donors);

  inline void NoteAllocation(Bytes bytes, size_t alignment,
                             std::optional<Stream> stream,
                             const OpLabel& label);

  inline Bytes FreeUnshared(ChunkId* link, std::optional<Stream> stream);
  inline void NoteFree(uint64_t id, std::optional<Stream> stream);
  inline void FreeOwn(ChunkId* link);
  void FreeAfterStreams(ChunkId id, std::optional<Stream> named);
  void FreePosted();

  // Hands out the detached chunk `id` as what `old` was.
  void Resume(ChunkId id, Bytes bytes, const ChunkRecord& old);
  void Recycle(ChunkId id) noexcept;
  Bytes Excess() const { return IdleBytes() - std::min(IdleBytes(), keep_); }
  bool MayLeaveExcess(const ChunkRecord& chunk) const {
    return arena.usage().bytes_in_use - chunk.size < excess_below_;
  }
  void ShedExcess(ChunkId hole) noexcept;
  // Ends what takes calls off the fast path, if it is no longer needed.
  void EndDetours();
  bool StayWithinBudget();

  SharedState& shared_;
  RemoteFrees& remote_frees_;
  HeapHints& hints_;
  Placer placer_;
  // From SharedState, which is some loads further away.
  const bool poisoned_;
  bool recording_ = false;
  Bytes keep_{};          // This shard's share of Options::keep_free.
  Bytes excess_below_{};  // Of bytes in use.
  bool wants_trim_ = false;
  uint32_t detours_ = 0;
  bool cache_was_in_the_way_ = false;  // When it was last emptied for room.
  uint32_t cache_in_the_way_ = 0;      // How many times.
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_HEAP_H_
