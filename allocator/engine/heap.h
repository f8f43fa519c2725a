#ifndef BFC_ALLOCATOR_ENGINE_HEAP_H_
#define BFC_ALLOCATOR_ENGINE_HEAP_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "allocator/base/allocation.h"
#include "allocator/base/extent.h"
#include "allocator/base/op_name.h"
#include "allocator/base/stats.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/engine/commons.h"
#include "allocator/engine/journal.h"
#include "allocator/engine/placer.h"
#include "allocator/engine/snapshot.h"
#include "allocator/growth/grower.h"
#include "allocator/streams/pending_frees.h"
#include "allocator/streams/stream_users.h"
#include "allocator/threads/inbox.h"

namespace bfc::internal {

// What any thread may read of a heap without its lock. All are hints, to be
// checked under the lock.
struct alignas(64) Signs {
  bool MayContain(Address address) const {
    return lowest.load(std::memory_order_relaxed) <= address &&
           address < highest.load(std::memory_order_relaxed);
  }

  std::atomic<Address> lowest = Address{UINT64_MAX};
  std::atomic<Address> highest = Address{0};
  std::atomic<uint64_t> tenant_key = 0;
  std::atomic<bool> wants_events = false;
};

// A complete allocator for one thread at a time, over its own addresses: an
// arena, its growth, and its pending frees. A method that throws std::bad_alloc
// changes no buffer and loses no memory.
//
// heap_allocate.cc, heap_free.cc and heap.cc hold its three parts, and
// heap_inline.h the methods that are declared inline.
class Heap {
 public:
  // Which calls need nothing done but placing and counting.
  struct Gate {
    bool Admits(Stream stream) const {
      return (static_cast<uintptr_t>(stream) & stream_mask) == stream_match;
    }

    bool plain_requests = false;
    bool frees = false;
    uintptr_t stream_mask = 0;
    uintptr_t stream_match = 1;
  };

  // What is left to do after a call, once the lock is let go.
  struct Chores {
    explicit operator bool() const { return settle | cut_journal | trim; }

    bool settle = false;
    bool cut_journal = false;
    bool trim = false;
  };

  // How far it had come at some moment.
  struct Counts {
    Tenant tenant;
    bool pool_released = false;
    uint64_t actions = 0;
    uint64_t frees = 0;
    uint64_t timing_count = 0;
  };

  Heap(Commons& commons, Inbox& inbox, Signs& signs, uint32_t index,
       Bytes first_range);
  ~Heap();

  // Allocating. Each gives kNoAddress if it fails.
  //
  // In memory that is ready. Requires Serves(), and a valid alignment.
  inline Address TryAllocate(Bytes bytes, size_t alignment,
                             std::optional<Stream> stream,
                             const OpLabel& label);
  // The same, but it may leave a gap for the alignment, or renew the nursery.
  Address TryHarder(const Request& request) noexcept;
  // Where the policy puts it. Without `donors`, only in memory that is held.
  Address Allocate(const Want& want, std::optional<Grower::Donors> donors);
  // By best fit, for any tenant. Without `donors`, the same.
  Address Lend(const Want& want, std::optional<Grower::Donors> donors);
  // The same in memory that this lane's work may still be using, having told
  // the device to put the request's stream behind that work.
  Address LendInOrder(const Want& want);
  // The last resort: anywhere at all that the request can go, in O(holes).
  Address Scavenge(const Want& want, Grower::Donors donors);
  // Only if all of it is free.
  Address AllocateAt(Address address, const Want& want);

  // Freeing. False, changing nothing, if no live buffer is at `address`.
  //
  // Only a buffer that has no stream to wait for, by its link in the arena.
  inline bool TryFree(ChunkId* link, std::optional<Stream> stream);
  bool Free(Address address, std::optional<Stream> stream);
  bool RecordStream(Address address, Stream stream);
  void NoteAlive(Stream stream);
  // Lets other threads free without the lock, for as long as they go on to.
  void OpenInbox();
  void CloseInbox();
  void CollectMail() {
    if (inbox_.has_mail()) FreePosted();
  }

  // The rest.
  const Tenant& tenant() const { return tenant_; }
  bool Serves(std::optional<Stream> stream) const {
    return tenant_.pool == Pool::kCommon && IsOwn(stream);
  }
  bool HasNoBuffers() const;
  // Requires HasNoBuffers(), and that the memory is safe for the new tenant.
  void Let(const Tenant& tenant);
  // The pool's free memory may now go to others.
  void ReleasePool();
  bool pool_released() const { return pool_released_; }
  // Makes a lane serve all streams, each through its pending chunks.
  void Share();

  // Whether the device may be using memory that has been freed here.
  bool IsUnfenced() const;
  Counts counts() const {
    return {tenant_, pool_released_, arena.usage().actions, arena.frees(),
            commons_.timing_count};
  }
  // The device has finished all work queued before `counts` were read.
  void Fenced(const Counts& counts);
  // Merges what was parked, as far as it cannot spoil another thread's wait.
  void Unpark();
  // Merges the cache and the nursery. False if they held nothing.
  bool Flush();
  Bytes SpareBytes();
  Bytes Trim(Bytes bytes);
  // Trims only what Options::keep_free does not allow.
  void TrimExcess();
  void ShrinkTables();

  // To be called when what Commons says has changed.
  void UpdateGate();
  bool OverAllowance() const {
    return arena.usage().bytes_in_use > allowance.bytes_in_use ||
           arena.usage().requested_bytes > allowance.requested_bytes;
  }
  // A trace must show the peak that the statistics do, so while one is recorded
  // an allocation that could be a peak is made with all shards locked.
  bool NeedsAllLocks(Bytes bytes, Bytes size) const {
    return recording_ &&
           commons_.shard_count.load(std::memory_order_relaxed) > 1 &&
           (arena.usage().bytes_in_use + size > allowance.bytes_in_use ||
            arena.usage().requested_bytes + bytes > allowance.requested_bytes);
  }
  bool HasChores() const {
    return OverAllowance() || journal.full() || wants_trim_;
  }
  Chores TakeChores() {
    return {OverAllowance() && !StayWithinAllowance(), journal.full(),
            std::exchange(wants_trim_, false)};
  }

  Allocation Describe(ChunkId id) const;
  void AddStats(Stats& stats) const;
  ArenaCopy Copy();

  Gate gate;
  // What it may have out before the whole allocator could be at a peak.
  Totals allowance;
  Arena arena;
  const std::unique_ptr<Grower> grower;
  PendingFrees pending;
  JournalPage journal;

 private:
  static constexpr uint32_t kDetoursBetweenLooks = 16384;

  // Whether a buffer of this stream is safe for the tenant once it is freed.
  bool IsOwn(std::optional<Stream> stream) const {
    return stream == tenant_.stream || !commons_.device.has_streams();
  }
  // The action count from which free chunks are not safe for other streams.
  uint64_t PendingFrom() const;
  uint64_t SafeBelowFor(const Want& want) const;
  void Reserve(int more_records = 0);
  bool IsFresh(const Place& place) const;
  bool Extend(Bytes size, Grower::Donors donors);
  Address AllocateIn(const std::optional<Place>& place, const Want& want,
                     std::optional<Grower::Donors> donors);

  inline void NoteAllocation(Bytes bytes, size_t alignment,
                             std::optional<Stream> stream,
                             const OpLabel& label);

  std::optional<Stream> StreamOf(Address address) const;
  inline bool Claim(ChunkRecord& chunk, ChunkState state) const;
  inline void NoteFree(uint64_t id, std::optional<Stream> stream);
  inline void FreeOwn(ChunkId* link);
  void FreeAfterStreams(ChunkId id, std::optional<Stream> named);
  void FreePosted();
  void Recycle(ChunkId id) noexcept;
  inline Bytes Excess() const;
  void ShedExcess(ChunkId hole) noexcept;
  // Ends what takes calls off the fast path, if it is no longer needed.
  void EndDetours();
  bool StayWithinAllowance();

  Commons& commons_;
  Inbox& inbox_;
  Signs& signs_;
  Placer placer_;
  // From Commons, which is some loads further away.
  const bool poisoned_;
  bool recording_ = false;
  Bytes keep_{};  // This shard's share of Options::keep_free.
  Tenant tenant_;

  StreamUsers users_;
  std::vector<ChunkId> mail_;
  bool pool_released_ = false;
  bool inbox_open_ = false;
  bool had_mail_ = false;
  bool wants_trim_ = false;
  uint32_t detours_ = 0;
  uint64_t fenced_frees_ = 0;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_HEAP_H_
