// The calls of a ShardedEngine that do not allocate.
#include "allocator/engine/sharded_engine.h"

#include <algorithm>
#include <cstdint>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "allocator/base/allocation.h"
#include "allocator/base/byte_size.h"
#include "allocator/base/error.h"
#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"
#include "allocator/engine/fence.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/misuse.h"
#include "allocator/engine/shard.h"
#include "allocator/platform/fork_guard.h"
#include "allocator/threads/biased_lock.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

ShardedEngine::ShardedEngine(const Options& options, const PolicyRules& rules,
                             Hooks hooks)
    : Engine(options, std::move(hooks)),
      shared_{this->options(), rules, supply(), device()},
      shards_(shared_),
      gives_back_(supply().host_accessible() && !device().has_streams() &&
                  options.growth == Growth::kPaged && !options.keep_free) {
  {
    const AllLocked locked(shards_);
    ListenersChanged();
  }
  JoinForkGuard(this);
}

ShardedEngine::~ShardedEngine() { Stop(); }

absl::Status ShardedEngine::Free(Address address,
                                 std::optional<Stream> stream) {
  return WithHeapOf(
      address,
      [&](Heap& heap) {
        if (observers().empty()) return heap.Free(address, stream);
        const ChunkId id = heap.arena.FindLive(address);
        if (id == kNoChunk) return false;
        Allocation allocation = heap.Describe(id);
        if (stream) allocation.stream = stream;
        for (Observer* observer : observers()) observer->OnFree(allocation);
        return heap.Free(address, stream);
      },
      /*freeing=*/true);
}

absl::Status ShardedEngine::AddStream(Address address, Stream stream) {
  absl::Status status;
  if (address != kNoAddress) {
    status = WithHeapOf(
        address, [&](Heap& heap) { return heap.RecordStream(address, stream); },
        /*freeing=*/false);
  }
  if (status.ok()) NoteAlive(stream);
  return status;
}

void ShardedEngine::PollStreams() {
  const AllLocked locked(shards_);
  for (Shard* shard : shards_.all()) shard->locked_heap().pending.Poll();
}

void ShardedEngine::TrustStreams() { shared_.streams_trusted = true; }

void ShardedEngine::EndCapture() {
  Engine::EndCapture();
  if (shared_.streams_trusted && !device().capturing()) NoteAlive(std::nullopt);
}

void ShardedEngine::NoteAlive(std::optional<Stream> stream) {
  for (Shard* shard : shards_.all()) {
    if (!shard->hints.wants_events) continue;
    const BiasedLocker locker(shard->lock, ThreadState::Current(),
                              BiasedLocker::kBriefly);
    shard->heap.NoteAlive(stream);
  }
}

absl::StatusOr<Allocation> ShardedEngine::Describe(Address address) {
  Allocation allocation;
  absl::Status status = WithHeapOf(
      address,
      [&](Heap& heap) {
        const ChunkId id = heap.arena.FindLive(address);
        if (id != kNoChunk) allocation = heap.Describe(id);
        return id != kNoChunk;
      },
      /*freeing=*/false);
  if (!status.ok()) return status;
  return allocation;
}

absl::Status ShardedEngine::WithHeapOf(Address address,
                                       absl::FunctionRef<bool(Heap&)> use,
                                       bool freeing) {
  ThreadState& self = ThreadState::Current();
  Shard* found = nullptr;
  Heap::DeferredWork deferred;
  const auto use_in = [&](Shard& shard) {
    Heap& heap = shard.locked_heap();
    if (!use(heap)) return false;
    found = &shard;
    deferred = heap.TakeDeferredWork();
    return true;
  };
  for (Shard* shard : shards_.all()) {
    if (!shard->hints.MayContain(address)) continue;
    if (shard->resident == &self) {
      const BiasedLocker locker(shard->lock, self);
      shard->heap.DrainRemoteFrees();
      if (shared_.observed || use_in(*shard)) break;
    } else {
      const BiasedLocker locker(shard->lock, self, BiasedLocker::kBriefly);
      if (shared_.observed) break;
      if (!use_in(*shard)) continue;
      if (freeing && !checked()) shard->heap.AcceptRemoteFrees();
      break;
    }
  }
  if (found == nullptr) {
    const AllLocked locked(shards_);
    const Arena* arena = nullptr;
    for (Shard* shard : shards_.all()) {
      if (shard->locked_heap().arena.RegionAt(address) == nullptr) continue;
      arena = &shard->locked_heap().arena;
      use_in(*shard);
    }
    if (found == nullptr) return BadPointerError(arena, address);
  }
  if (deferred) Finish(deferred, *found);
  return absl::OkStatus();
}

void ShardedEngine::Finish(Heap::DeferredWork deferred,
                           const Shard& shard) noexcept try {
  // The caller cannot free its buffer yet, so the peak is still there to see.
  if (deferred.settle) {
    const AllLocked locked(shards_);
    peaks_.Settle(shards_.all(), &shard);
  }
  if (deferred.cut_journal) CutJournal(/*wait=*/true);
  if (deferred.trim) {
    bool waited = !device().has_streams();
    UntilDone([&](const AllLocked&) {
      if (!std::exchange(waited, true)) return false;
      for (Shard* each : shards_.all()) each->locked_heap().TrimExcess();
      return true;
    });
  }
} catch (const std::bad_alloc&) {
  return;  // The next call will try again.
}

void ShardedEngine::UntilDone(absl::FunctionRef<bool(const AllLocked&)> attempt,
                              Bytes* released) {
  for (Fence fence(shared_, shards_);; fence.Wait()) {
    const AllLocked locked(shards_);
    const absl::Cleanup count = [&, held = supply().ledger().held] {
      if (released != nullptr) *released += held - supply().ledger().held;
    };
    fence.Apply(locked);
    if (attempt(locked) || !fence.Begin(locked)) return fence.End(locked);
  }
}

void ShardedEngine::WaitForStreams() {
  bool waited = false;
  UntilDone([&](const AllLocked&) { return std::exchange(waited, true); });
}

absl::StatusOr<Pool> ShardedEngine::CreatePool() {
  if (options().growth == Growth::kFixed) {
    return MakeError(Error::kInvalidArgument,
                     "growth=fixed has one region, so no memory for a private "
                     "pool; use paged or regions");
  }
  const AllLocked locked(shards_);
  return *pools_.insert(Pool{++pools_created_}).first;
}

absl::Status ShardedEngine::ReleasePool(Pool pool) {
  const AllLocked locked(shards_);
  if (pools_.erase(pool) == 0) return NoSuchPoolError(pool);
  for (Shard* shard : shards_.all()) {
    Heap& heap = shard->locked_heap();
    if (heap.safety.key().pool == pool) heap.safety.ReleasePool();
  }
  return absl::OkStatus();
}

void ShardedEngine::AdvanceSafeFrontier(uint64_t count) {
  const AllLocked locked(shards_);
  shared_.safe_frontier = std::max(shared_.safe_frontier, count);
  for (Shard* shard : shards_.all()) {
    shard->locked_heap().pending.AdvanceFrontier(shared_.safe_frontier);
  }
}

Bytes ShardedEngine::ReleaseDownTo(Bytes target) {
  Bytes released{};
  try {
    UntilDone(
        [&](const AllLocked& locked) {
          TrimLocked(locked, target);
          return supply().ledger().held <= target;
        },
        &released);
    const AllLocked locked(shards_);
    for (Shard* shard : shards_.all()) shard->locked_heap().ShrinkTables();
  } catch (const std::bad_alloc&) {
    return released;
  }
  return released;
}

void ShardedEngine::TrimLocked(const AllLocked&, Bytes target) {
  for (Shard* shard : shards_.all()) {
    const Bytes held = supply().ledger().held;
    if (held <= target) return;

    shard->locked_heap().Trim(held - target);
  }
}

absl::Status ShardedEngine::ChangeLimit(Bytes limit) try {
  Bytes needed{};
  UntilDone([&](const AllLocked& locked) {
    needed = supply().ledger().held;
    for (Shard* shard : shards_.all()) {
      if (needed > limit) needed -= shard->locked_heap().SpareBytes();
    }
    if (needed > limit) return false;
    TrimLocked(locked, limit);
    needed = supply().ledger().held;
    if (needed <= limit) supply().SetLimit(limit);
    return true;
  });
  if (needed <= limit) return absl::OkStatus();
  return MakeError(
      Error::kOutOfMemory,
      absl::StrCat("live and pending buffers keep ", FormatSize(Raw(needed)),
                   " held, so the limit cannot fall to ",
                   FormatSize(Raw(limit))));
} catch (const std::bad_alloc&) {
  return NoHostMemoryError();
}

void ShardedEngine::AddStats(Stats& stats) {
  const Totals peaks = peaks_.Settle(shards_.all());
  stats.peak_requested_bytes = Raw(peaks.requested_bytes);
  stats.peak_bytes_in_use = Raw(peaks.bytes_in_use);
  stats.metadata_bytes = sizeof(*this) + shards_.all().size() * sizeof(Shard);
  stats.shards = std::max(shards_.plain_count(), 1U);
  for (Shard* shard : shards_.all()) shard->locked_heap().AddStats(stats);
}

void ShardedEngine::AddFigures(Figures& figures) {
  Stats common;
  Bytes idle_in_pools{};
  for (Shard* shard : shards_.all()) {
    const Heap& heap = shard->locked_heap();
    if (heap.safety.key().pool == Pool::kCommon) continue;
    idle_in_pools +=
        heap.grower->held_bytes() - heap.arena.usage().bytes_in_use;
  }
  if (idle_in_pools == kNoBytes) return;
  for (Shard* shard : shards_.all()) {
    const Heap& heap = shard->locked_heap();
    if (heap.safety.key().pool == Pool::kCommon) heap.AddStats(common);
  }
  figures.private_free_bytes = ByteRange::Exactly(Raw(idle_in_pools));
  figures.usable_hole_bytes = ByteRange::Exactly(common.largest_free_bytes);
}

std::vector<ArenaCopy> ShardedEngine::CopyArenas() {
  std::vector<ArenaCopy> copies;
  copies.reserve(shards_.all().size());
  for (Shard* shard : shards_.all())
    copies.push_back(shard->locked_heap().Copy());
  return copies;
}

void ShardedEngine::VisitLive(
    absl::FunctionRef<void(const Allocation&)> visit) {
  for (Shard* shard : shards_.all()) {
    Heap& heap = shard->locked_heap();
    heap.RefuseRemoteFrees();
    heap.arena.VisitAll([&](ChunkId id) {
      if (heap.arena[id].live()) visit(heap.Describe(id));
    });
  }
}

void ShardedEngine::VisitHeld(absl::FunctionRef<void(Extent, Pool)> visit) {
  for (Shard* shard : shards_.all()) {
    const Heap& heap = shard->locked_heap();
    for (const auto& [address, region] : heap.arena.regions()) {
      for (const Extent run : heap.grower->held().Present(region.extent)) {
        visit(run, heap.safety.key().pool);
      }
    }
  }
}

std::vector<JournalPage*> ShardedEngine::JournalPages() {
  std::vector<JournalPage*> pages;
  for (Shard* shard : shards_.all()) {
    pages.push_back(&shard->locked_heap().journal);
  }
  return pages;
}

void ShardedEngine::ListenersChanged() {
  shared_.observed = !observers().empty();
  shared_.recording = recording();
  fast_path_allowed_ = !shared_.observed && !options().timestamps &&
                       !checked() && !supply().poisoner().active();
  shards_.AllowOwners(fast_path_allowed_);
  for (Shard* shard : shards_.all()) {
    Heap& heap = shard->locked_heap();
    if (shared_.observed || shared_.recording) heap.RefuseRemoteFrees();
    if (!shared_.recording) heap.journal = {};
    heap.UpdateFastPath();
  }
}

// So that the child inherits no remote free that is half posted.
void ShardedEngine::PrepareForFork() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  for (Shard* shard : shards_.all()) shard->remote_frees.mutex().Lock();
}

void ShardedEngine::RecoverFromFork(bool in_child)
    ABSL_NO_THREAD_SAFETY_ANALYSIS {
  if (in_child) shared_.waiters = 0;
  for (Shard* shard : shards_.all()) {
    shard->remote_frees.mutex().Unlock();
    if (!in_child) continue;
    // An owner may be frozen half-way through the door.
    shard->lock.ForgetOwner();
    shard->heap.Unpark();
  }
}

}  // namespace bfc::internal
