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

using std::chrono::microseconds;
using std::chrono::milliseconds;
using std::chrono::nanoseconds;

// A shard costs memory, so a rare collision earns none.
constexpr int kCollisionsToMove = 8;
constexpr nanoseconds kCollisionWindow = milliseconds(10);
// A shard that does nothing for so long lends its holes; that is less than new
// pages would cost. After the longer time it gives up its pages, or after the
// shorter if the pool has swollen to a tenth above the peak of its buffers.
constexpr nanoseconds kIdleToLend = microseconds(10);
constexpr nanoseconds kIdleToTrim = milliseconds(100);
// A thread that keeps borrowing from one idle shard moves in.
constexpr int kLoansToMove = 8;

int64_t NowNs() {
  return nanoseconds(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

// Watches the shard for a moment, unless it has not stirred since it was last
// found idle. Empty if it is busy.
std::optional<nanoseconds> IdleTime(Shard& shard) {
  const uint64_t actions = shard.actions();
  const int64_t start = NowNs();
  if (actions == shard.idle_actions) {
    return nanoseconds(start - shard.idle_since_ns);
  }
  while (NowNs() - start < kIdleToLend.count()) {
    if (shard.actions() != actions) return std::nullopt;
  }
  shard.idle_since_ns = start;
  shard.idle_actions = actions;
  return kIdleToLend;
}

// The shards that one request may turn to, its own first. Requires all locks.
class Candidates {
 public:
  Candidates(std::span<Shard* const> shards, Shard& home, bool capturing) {
    Add(home.locked_heap(), /*lends=*/true, capturing);
    const bool common = heaps_[0]->tenant().pool == Pool::kCommon;
    for (Shard* shard : shards) {
      if (shard == &home) continue;
      Heap& heap = shard->locked_heap();
      Add(heap, common && heap.tenant().pool == Pool::kCommon, capturing);
    }
  }

  Address BestFit(const Want& want) const {
    Address address = heaps_[0]->Allocate(want, donors_);
    if (address != kNoAddress) return address;
    bool flushed = false;
    for (Heap* other : std::span(all_).subspan(1)) flushed |= other->Flush();
    if (flushed) address = heaps_[0]->Allocate(want, donors_);
    if (address != kNoAddress) return address;
    return FirstOf(1, [&](Heap& heap) { return heap.Lend(want, donors_); });
  }
  Address InOrder(const Want& want) const {
    return FirstOf(1, [&](Heap& heap) { return heap.LendInOrder(want); });
  }
  Address Anywhere(Want want) const {
    Address address = heaps_[0]->Flush() ? BestFit(want) : kNoAddress;
    const auto scavenge = [&](Heap& heap) {
      return heap.Scavenge(want, donors_);
    };
    if (address != kNoAddress) return address;
    address = FirstOf(0, scavenge);
    const Bytes unpadded = RoundUp(want.bytes(), kGranule);
    if (address != kNoAddress || unpadded == want.size) return address;
    want.size = unpadded;
    return FirstOf(0, scavenge);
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
  const Want want(request, commons_.rules.placement);
  const bool has_peers =
      shards_.plain_count() > 1 && shards_.TenantOf(request).plain();
  Address address = kNoAddress;
  if (has_peers) {
    address = AttemptAtHome(self, want, /*may_grow=*/false);
    if (address == kNoAddress) address = BorrowFromIdle(self, want);
  }
  if (address == kNoAddress) {
    address = AttemptAtHome(self, want, /*may_grow=*/true);
  }
  if (address != kNoAddress) return address;
  return AttemptEverywhere(self, want, no_room);
}

Address ShardedEngine::AttemptAtHome(ThreadState& self, const Want& want,
                                     bool may_grow) {
  const Request& request = want.request;
  const Tenant tenant = shards_.TenantOf(request);
  Shard* const shard = shards_.Find(tenant, self);
  if (shard == nullptr) return kNoAddress;
  Address address = kNoAddress;
  Bytes grown{};
  bool swollen = false;
  Heap::Chores chores;
  bool collided = false;
  {
    const BiasedLocker locker(shard->lock, self);
    Heap& heap = shard->heap;
    if (commons_.observed || heap.tenant() != tenant || heap.pool_released()) {
      return kNoAddress;
    }
    // Only another allocating thread is a reason to move.
    ThreadState* const last = shard->resident.load(std::memory_order_relaxed);
    if (last != &self) {
      collided = locker.collided() && last != nullptr && tenant.plain();
      self.rival = last;
      shard->resident.store(&self, std::memory_order_release);
    }
    if (seats[self.slot].load(std::memory_order_relaxed) != shard) {
      seats[self.slot].store(shard, std::memory_order_release);
    }

    heap.CollectMail();
    if (fast_path_allowed_ && heap.Serves(request.stream)) {
      address = heap.TryAllocate(want.bytes(), request.alignment,
                                 request.stream, self.label);
    }
    if (address == kNoAddress && !heap.NeedsAllLocks(want.bytes(), want.size)) {
      Grower* const grower = heap.grower.get();
      const Bytes held = grower->held_bytes();
      const Grower::Donors own(&grower, device().capturing() ? 0 : 1);
      address =
          heap.Allocate(want, may_grow ? std::optional(own) : std::nullopt);
      grown = std::max(grower->held_bytes(), held) - held;
      const Bytes peak = peaks_.settled().bytes_in_use;
      swollen = grown != kNoBytes && supply().ledger().held > peak + peak / 10;
    }
    chores = heap.TakeChores();
  }
  if (chores) Do(chores, *shard);
  if (grown != kNoBytes && tenant.plain()) TrimIdle(self, grown, swollen);
  if (collided) NoteCollision(self);
  return address;
}

Address ShardedEngine::BorrowFromIdle(ThreadState& self, const Want& want) {
  const Shard* const home = shards_.Find({}, self);
  for (Shard* shard : shards_.all()) {
    if (shard == home || shard->signs.tenant_key != Tenant().key()) continue;
    const bool undisturbed = shard->actions() == shard->idle_actions;
    if (!IdleTime(*shard) || shard->lock.IsInUse()) continue;
    Address address = kNoAddress;
    Heap::Chores chores;
    const auto lend = [&] {
      Heap& heap = shard->locked_heap();
      if (commons_.observed || !heap.tenant().plain()) return;
      heap.CollectMail();
      address = heap.Lend(want, std::nullopt);
      if (address == kNoAddress && heap.Flush()) {
        address = heap.Lend(want, std::nullopt);
      }
      shard->idle_actions = shard->actions();
      chores = heap.TakeChores();
    };
    bool needs_all_locks = false;
    {
      const BiasedLocker locker(shard->lock, self, BiasedLocker::kBriefly);
      needs_all_locks = shard->heap.NeedsAllLocks(want.bytes(), want.size);
      if (!needs_all_locks) lend();
    }
    if (needs_all_locks) {
      const AllLocked locked(shards_);
      lend();
      peaks_.Settle(shards_.all(), shard);
    }
    if (chores) Do(chores, *shard);
    if (address == kNoAddress) continue;
    self.loans = undisturbed && self.lender == shard ? self.loans + 1 : 1;
    self.lender = shard;
    if (self.loans >= kLoansToMove) {
      shards_.MoveIn(*shard, self);
      seats[self.slot] = nullptr;
    }
    return address;
  }
  return kNoAddress;
}

// On a device that would take a wait, so there the pages stay until the limit.
void ShardedEngine::TrimIdle(ThreadState& self, Bytes bytes, bool swollen) try {
  const nanoseconds patience = swollen ? kIdleToLend : kIdleToTrim;
  const Shard* const home = shards_.Find({}, self);
  for (Shard* shard : shards_.all()) {
    if (shard == home || shard->signs.tenant_key != Tenant().key() ||
        (!shards_.IsVacant(*shard) && IdleTime(*shard) < patience)) {
      continue;
    }
    const BiasedLocker locker(shard->lock, self, BiasedLocker::kBriefly);
    shard->heap.CollectMail();
    bytes -= std::min(bytes, shard->heap.Trim(bytes));
    if (bytes == kNoBytes) return;
  }
} catch (const std::bad_alloc&) {
  return;  // The request has been served.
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
  seats[self.slot] = nullptr;
} catch (const std::bad_alloc&) {
  return;  // It stays where it is.
}

absl::StatusOr<Address> ShardedEngine::AttemptEverywhere(ThreadState& self,
                                                         const Want& want,
                                                         NoRoom no_room) {
  const Request& request = want.request;
  Fence fence(commons_, shards_);
  for (bool first = true;; first = false, fence.Wait()) {
    const AllLocked locked(shards_);
    if (request.pool != Pool::kCommon && !pools_.contains(request.pool)) {
      return NoSuchPoolError(request.pool);
    }
    if (first) supply().ForgetRefusals();
    fence.Apply(locked);
    Shard& home = shards_.Provide(locked, shards_.TenantOf(request), self);
    Address address = kNoAddress;
    if (want.bytes() <= supply().limit()) {
      const bool capturing = device().capturing();
      const Candidates candidates(shards_.all(), home, capturing);
      address = candidates.BestFit(want);
      if (address == kNoAddress && first && !capturing) {
        address = candidates.InOrder(want);
      }
      // A wait comes before the last resorts, so that a stream's requests are
      // placed as they would be with no stream.
      const bool waited = fence.covered_all();
      if (address == kNoAddress && !waited && fence.Begin(locked)) continue;
      if (address == kNoAddress) address = candidates.Anywhere(want);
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
  const Want want(request, commons_.rules.placement);
  for (Shard* shard : shards_.all()) {
    Heap& heap = shard->locked_heap();
    if (heap.tenant() == shards_.TenantOf(request) && request.bytes != 0 &&
        IsAligned(address, want.alignment) &&
        heap.AllocateAt(address, want) != kNoAddress) {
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
