// Where a ShardedEngine looks for room: in its own shard, in idle ones, in new
// memory, in all shards, and last in memory that the device must be waited for.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <new>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/base/allocation.h"
#include "allocator/base/error.h"
#include "allocator/base/format.h"
#include "allocator/base/units.h"
#include "allocator/engine/fence.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/heap_inline.h"
#include "allocator/engine/misuse.h"
#include "allocator/engine/placer.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/sharded_engine.h"
#include "allocator/growth/grower.h"
#include "allocator/threads/biased_lock.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {
namespace {

using std::chrono::milliseconds;
using std::chrono::nanoseconds;

// A shard costs memory, so a rare collision earns none.
constexpr int kCollisionsToMove = 8;
constexpr nanoseconds kCollisionWindow = milliseconds(10);
// The shards that one request may turn to, its own first. Requires all locks.
class Candidates {
 public:
  Candidates(std::span<Shard* const> shards, Shard& home, bool capturing) {
    Add(home.locked_heap(), /*lends=*/true, capturing);
    const bool common = heaps_[0]->safety.key().pool == Pool::kCommon;
    for (Shard* shard : shards) {
      if (shard == &home) continue;
      Heap& heap = shard->locked_heap();
      Add(heap, common && heap.safety.key().pool == Pool::kCommon, capturing);
    }
  }

  Address BestFit(const RoundedRequest& rounded) const {
    Address address = heaps_[0]->Allocate(rounded, donors_);
    if (address != kNoAddress) return address;
    bool flushed = false;
    for (Heap* other : std::span(all_).subspan(1)) flushed |= other->Flush();
    if (flushed) address = heaps_[0]->Allocate(rounded, donors_);
    if (address != kNoAddress) return address;
    return FirstOf(1, [&](Heap& heap) { return heap.Lend(rounded, donors_); });
  }
  Address InOrder(const RoundedRequest& rounded) const {
    return FirstOf(1, [&](Heap& heap) { return heap.LendInOrder(rounded); });
  }
  Address Anywhere(RoundedRequest rounded) const {
    heaps_[0]->Flush();
    Address address = BestFit(rounded);
    const auto anywhere = [&](Heap& heap) {
      return heap.AllocateAnywhere(rounded, donors_);
    };
    if (address != kNoAddress) return address;
    address = FirstOf(0, anywhere);
    const Bytes unpadded = RoundUp(rounded.bytes(), kGranule);
    if (address != kNoAddress || unpadded == rounded.size) return address;
    rounded.size = unpadded;
    return FirstOf(0, anywhere);
  }

 private:
  void Add(Heap& heap, bool lends, bool capturing) {
    heap.pending.Poll();
    all_.push_back(&heap);
    if (lends) heaps_.push_back(&heap);
    if (!capturing) donors_.push_back(heap.grower.get());
  }

  template <typename Try>
  Address FirstOf(size_t from, Try attempt) const {
    for (Heap* heap : std::span(heaps_).subspan(from)) {
      if (const Address address = attempt(*heap); address != kNoAddress) {
        return address;
      }
    }
    return kNoAddress;
  }

  std::vector<Heap*> all_;
  std::vector<Heap*> heaps_;
  std::vector<Grower*> donors_;
};

}  // namespace

absl::StatusOr<Address> ShardedEngine::Attempt(const Request& request,
                                               NoRoom no_room) {
  ThreadState& self = ThreadState::Current();
  const RoundedRequest rounded(request, shared_.rules.placement);
  const bool has_peers =
      shards_.plain_count() > 1 && shards_.KeyOf(request).plain();
  Address address = kNoAddress;
  if (has_peers) {
    address = AttemptAtHome(self, rounded, /*may_grow=*/false);
    if (address == kNoAddress) address = BorrowFromIdle(self, rounded);
  }
  if (address == kNoAddress) {
    address = AttemptAtHome(self, rounded, /*may_grow=*/true);
  }
  absl::StatusOr<Address> found =
      address != kNoAddress ? address
                            : AttemptEverywhere(self, rounded, no_room);
  WatchForIdlePages();
  return found;
}

Address ShardedEngine::AttemptAtHome(ThreadState& self,
                                     const RoundedRequest& rounded,
                                     bool may_grow) {
  const Request& request = rounded.request;
  const ShardKey key = shards_.KeyOf(request);
  Shard* const shard = shards_.Find(key, self);
  if (shard == nullptr) return kNoAddress;
  Address address = kNoAddress;
  Bytes grown{};
  bool swollen = false;
  Heap::DeferredWork deferred;
  bool collided = false;
  {
    const BiasedLocker locker(shard->lock, self);
    Heap& heap = shard->heap;
    if (shared_.observed || heap.safety.key() != key ||
        heap.safety.pool_released()) {
      return kNoAddress;
    }
    // Only another allocating thread is a reason to move.
    ThreadState* const last = shard->resident.load(std::memory_order_relaxed);
    if (last != &self) {
      collided = locker.collided() && last != nullptr && key.plain();
      self.rival = last;
      shard->resident.store(&self, std::memory_order_release);
      // Its frees were remote only until it took its turn.
      if (!locker.collided()) heap.RefuseRemoteFrees();
    }
    if (shard_of_thread[self.slot].load(std::memory_order_relaxed) != shard) {
      shard_of_thread[self.slot].store(shard, std::memory_order_release);
    }

    heap.DrainRemoteFrees();
    if (fast_path_allowed_ && heap.Serves(request.stream)) {
      address = heap.TryAllocate(rounded.bytes(), request.alignment,
                                 request.stream, self.label);
    }
    if (address == kNoAddress &&
        !heap.NeedsAllLocks(rounded.bytes(), rounded.size)) {
      Grower* const grower = heap.grower.get();
      const Bytes held = grower->held_bytes();
      const Grower::Donors own(&grower, device().capturing() ? 0 : 1);
      address =
          heap.Allocate(rounded, may_grow ? std::optional(own) : std::nullopt);
      grown = std::max(grower->held_bytes(), held) - held;
      const Bytes peak = peaks_.settled().bytes_in_use;
      swollen = grown != kNoBytes && supply().ledger().held > peak + peak / 10;
    }
    deferred = heap.TakeDeferredWork();
  }
  if (deferred) Finish(deferred, *shard);
  if (grown != kNoBytes && key.pool == Pool::kCommon) {
    key.stream ? TrimIdleStreams(*shard)
               : TrimIdleThreads(self, grown, swollen);
  }
  if (collided) NoteCollision(self);
  return address;
}

void ShardedEngine::NoteCollision(ThreadState& self) try {
  if (options().shards == 1) return;
  const int64_t now = NowNs();
  if (now - self.first_collision_ns > kCollisionWindow.count()) {
    self.first_collision_ns = now;
    self.collisions = 0;
  }
  if (++self.collisions < kCollisionsToMove) return;
  self.collisions = 0;
  const AllLocked locked(shards_);
  shards_.Separate(locked, self);
  peaks_.Settle(shards_.all());
  shard_of_thread[self.slot] = nullptr;
} catch (const std::bad_alloc&) {
  return;  // It stays where it is.
}

absl::StatusOr<Address> ShardedEngine::AttemptEverywhere(
    ThreadState& self, const RoundedRequest& rounded, NoRoom no_room) {
  const Request& request = rounded.request;
  Fence fence(shared_, shards_);
  for (bool first = true;; first = false, fence.Wait()) {
    const AllLocked locked(shards_);
    if (request.pool != Pool::kCommon && !pools_.contains(request.pool)) {
      return NoSuchPoolError(request.pool);
    }
    if (first) supply().ForgetRefusals();
    fence.Apply(locked);
    Shard& home = shards_.Provide(locked, shards_.KeyOf(request), self);
    Address address = kNoAddress;
    if (rounded.bytes() <= supply().limit()) {
      const bool capturing = device().capturing();
      const Candidates candidates(shards_.all(), home, capturing);
      address = candidates.BestFit(rounded);
      if (address == kNoAddress && first && !capturing) {
        address = candidates.InOrder(rounded);
      }
      // A wait comes before the last resorts, so that a stream's requests are
      // placed as they would be with no stream.
      const bool waited = fence.covered_all();
      if (address == kNoAddress && !waited && fence.Begin(locked)) continue;
      if (address == kNoAddress) {
        supply().OpenHeadroom(true);
        const absl::Cleanup close = [&] { supply().OpenHeadroom(false); };
        address = candidates.Anywhere(rounded);
      }
      if (address == kNoAddress && waited && fence.Begin(locked)) continue;
    }
    fence.End(locked);
    if (address == kNoAddress) {
      no_room(&home.locked_heap().arena);
    } else {
      ForgetFailure(&home.locked_heap().arena);
      home.resident = &self;
      Announce(locked, home, address, request);
    }
    return address;
  }
}

absl::Status ShardedEngine::AttemptAt(Address address, const Request& request) {
  const AllLocked locked(shards_);
  if (!pools_.contains(request.pool)) return NoSuchPoolError(request.pool);
  const RoundedRequest rounded(request, shared_.rules.placement);
  for (Shard* shard : shards_.all()) {
    Heap& heap = shard->locked_heap();
    if (heap.safety.key() == shards_.KeyOf(request) && request.bytes != 0 &&
        IsAligned(address, rounded.alignment) &&
        heap.AllocateAt(address, rounded) != kNoAddress) {
      Announce(locked, *shard, address, request);
      return absl::OkStatus();
    }
  }
  return MakeError(
      Error::kInvalidArgument,
      Format("%d bytes at %#x are not free for this pool and stream",
             request.bytes, Raw(address)));
}

void ShardedEngine::Announce(const AllLocked&, const Shard& home,
                             Address address, const Request& request) {
  peaks_.Settle(shards_.all(), &home);
  if (observers().empty()) return;
  for (Shard* shard : shards_.all()) {
    Heap& heap = shard->locked_heap();
    const ChunkId id = heap.arena.FindLive(address);
    if (id == kNoChunk) continue;
    Allocation allocation = heap.Describe(id);
    allocation.stream = request.stream;
    for (Observer* observer : observers()) {
      observer->OnAllocate(allocation, request.alignment);
    }
  }
}

}  // namespace bfc::internal
