// What a ShardedEngine does with memory that lies idle: another thread's,
// another stream's, or the whole pool's.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "allocator/base/units.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/placer.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/sharded_engine.h"
#include "allocator/platform/fork_guard.h"
#include "allocator/threads/biased_lock.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;
using std::chrono::nanoseconds;

// A shard that does nothing for so long lends its holes; that is less than new
// pages would cost. After the longer time it gives up its pages, or after the
// shorter if the pool has swollen to a tenth above the peak of its buffers.
constexpr nanoseconds kIdleToLend = microseconds(10);
constexpr nanoseconds kIdleToTrim = milliseconds(100);
// A thread that keeps borrowing from one idle shard moves in.
constexpr int kLoansToMove = 8;

// A stream's pages cost a wait for the device, so it has to be idle for longer,
// with much to give. It goes by actions, so that a replay does the same.
constexpr uint64_t kIdleActionsOfStream = 4096;
constexpr Bytes kWorthAWait{64 << 20};
// A smaller pool starts no thread, and a shard keeps less than this idle.
constexpr Bytes kWorthTicks{32 << 20};
constexpr Bytes kWorthALook{8 << 20};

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

}  // namespace

Address ShardedEngine::BorrowFromIdle(ThreadState& self,
                                      const RoundedRequest& rounded) {
  const Shard* const home = shards_.Find({}, self);
  for (Shard* shard : shards_.all()) {
    if (shard == home || shard->hints.key_hash != ShardKey().hash()) continue;
    const bool undisturbed = shard->actions() == shard->idle_actions;
    if (!IdleTime(*shard) || shard->lock.IsInUse()) continue;
    Address address = kNoAddress;
    Heap::DeferredWork deferred;
    const auto lend = [&] {
      Heap& heap = shard->locked_heap();
      if (shared_.observed || !heap.safety.key().plain()) return;
      heap.DrainRemoteFrees();
      address = heap.Lend(rounded, std::nullopt);
      if (address == kNoAddress && heap.Flush()) {
        address = heap.Lend(rounded, std::nullopt);
      }
      shard->idle_actions = shard->actions();
      deferred = heap.TakeDeferredWork();
    };
    bool needs_all_locks = false;
    {
      const BiasedLocker locker(shard->lock, self, BiasedLocker::kBriefly);
      needs_all_locks =
          shard->heap.NeedsAllLocks(rounded.bytes(), rounded.size);
      if (!needs_all_locks) lend();
    }
    if (needs_all_locks) {
      const AllLocked locked(shards_);
      lend();
      peaks_.Settle(shards_.all(), shard);
    }
    if (deferred) Finish(deferred, *shard);
    if (address == kNoAddress) continue;
    self.loans = undisturbed && self.lender == shard ? self.loans + 1 : 1;
    self.lender = shard;
    if (self.loans >= kLoansToMove) {
      shards_.MoveIn(*shard, self);
      shard_of_thread[self.slot] = nullptr;
    }
    return address;
  }
  return kNoAddress;
}

void ShardedEngine::TrimIdleThreads(ThreadState& self, Bytes bytes,
                                    bool swollen) try {
  const nanoseconds patience = swollen ? kIdleToLend : kIdleToTrim;
  const Shard* const home = shards_.Find({}, self);
  for (Shard* shard : shards_.all()) {
    if (shard == home || shard->hints.key_hash != ShardKey().hash() ||
        (!shards_.IsVacant(*shard) && IdleTime(*shard) < patience)) {
      continue;
    }
    const BiasedLocker locker(shard->lock, self, BiasedLocker::kBriefly);
    shard->heap.DrainRemoteFrees();
    bytes -= std::min(bytes, shard->heap.Trim(bytes));
    if (bytes == kNoBytes) return;
  }
} catch (const std::bad_alloc&) {
  return;  // The request has been served.
}

void ShardedEngine::TrimIdleStreams(const Shard& home) try {
  if (device().capturing()) return;
  uint64_t now = 0;
  for (const Shard* shard : shards_.all())
    now += shard->actions() % Heap::kSerialsPerShard;
  std::vector<Shard*> idle;
  for (Shard* shard : shards_.all()) {
    if (shard == &home) continue;
    if (const uint64_t actions = shard->actions();
        shard->idle_actions.exchange(actions) != actions) {
      shard->idle_since_action = now;
    } else if (now >= kIdleActionsOfStream &&
               now - kIdleActionsOfStream >= shard->idle_since_action) {
      shard->idle_since_action = UINT64_MAX;
      const BiasedLocker locker(shard->lock, ThreadState::Current(),
                                BiasedLocker::kBriefly);
      const ShardKey& key = shard->heap.safety.key();
      if (key.stream && key.pool == Pool::kCommon &&
          shard->heap.IdleBytes() >= kWorthAWait) {
        idle.push_back(shard);
      }
    }
  }
  if (idle.empty()) return;
  WaitForStreams();
  const AllLocked locked(shards_);
  for (Shard* shard : idle) shard->locked_heap().Trim(kMaxBytes);
} catch (const std::bad_alloc&) {
  return;  // The request has been served.
}

void ShardedEngine::WatchForIdlePages() {
  if (gives_back_ && !IsTicking() && supply().ledger().held > kWorthTicks)
    StartTicking();
}

bool ShardedEngine::Tick() try {
  const Supply::Ledger ledger = supply().ledger();
  if (!gives_back_ || ledger.held <= kWorthTicks) return false;
  const Bytes taken = Raw(ledger.committed) * supply().unit();
  if (!patience_.IsTimeToLook(taken)) return true;
  for (Shard* shard : shards_.all()) {
    const BiasedLocker locker(shard->lock, ThreadState::Current(),
                              BiasedLocker::kBriefly);
    Heap& heap = shard->heap;
    heap.DrainRemoteFrees();
    if (heap.IdleBytes() < kWorthALook) continue;
    heap.Flush();
    patience_.NoteRelease(heap.grower->ReleaseUnused(), taken);
  }
  return true;
} catch (const std::bad_alloc&) {
  return true;
}

}  // namespace bfc::internal
