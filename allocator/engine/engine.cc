#include "allocator/engine/engine.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "allocator/allocation.h"
#include "allocator/allocator.h"
#include "allocator/base/byte_size.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/extent.h"
#include "allocator/engine/biased_lock.h"
#include "allocator/engine/fast_path.h"
#include "allocator/engine/fork_guard.h"
#include "allocator/engine/misuse.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/shard_set.h"
#include "allocator/engine/snapshot.h"
#include "allocator/engine/thread_state.h"
#include "allocator/error.h"
#include "allocator/op_scope.h"
#include "allocator/options.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/stats.h"

namespace bfc::internal {

namespace {

constinit std::atomic<uint64_t> engines_created = 0;

}  // namespace

Engine::Engine(const Options& options, Hooks hooks)
    : id_(++engines_created),
      commons_{options, Supply(std::move(hooks.backing), *options.limit,
                               options.page_size.value_or(kGranule))},
      shards_(commons_),
      on_pressure_(std::move(hooks.on_pressure)),
      on_failure_(std::move(hooks.on_failure)) {
  shards_.AllowFastPath(IsPlain());
  JoinForkGuard(this);
}

Engine::~Engine() { LeaveForkGuard(this); }

absl::Status Engine::Deallocate(void* pointer, std::optional<Stream> stream) {
  if (pointer == nullptr) return absl::OkStatus();
  if (IsPerThread(commons_.options, stream)) return PerThreadStreamError();
  if (Focus(ThreadState::Current()) && !stream &&
      TryDeallocate(*this, pointer)) {
    return absl::OkStatus();
  }
  return WithLiveChunk(pointer, [&](Shard& shard, ChunkId id) {
    if (!observers_.empty()) {
      Allocation allocation = shard.Describe(id);
      if (stream) allocation.stream = stream;
      for (Observer* observer : observers_) observer->OnFree(allocation);
    }
    if (stream) shard.RecordStream(id, *stream);
    shard.Free(id);
  });
}

absl::Status Engine::RecordStream(void* pointer, Stream stream) {
  if (pointer == nullptr) return absl::OkStatus();
  if (IsPerThread(commons_.options, stream)) return PerThreadStreamError();
  return WithLiveChunk(pointer, [stream](Shard& shard, ChunkId id) {
    shard.RecordStream(id, stream);
  });
}

absl::StatusOr<Allocation> Engine::Find(const void* pointer) {
  Allocation allocation;
  absl::Status status = WithLiveChunk(pointer, [&](Shard& shard, ChunkId id) {
    allocation = shard.Describe(id);
  });
  if (!status.ok()) return status;
  return allocation;
}

// Calls `use` with the buffer's shard locked; with all locked if observed.
absl::Status Engine::WithLiveChunk(
    const void* pointer, absl::FunctionRef<void(Shard&, ChunkId)> use) {
  const auto address = reinterpret_cast<uint64_t>(pointer);
  const auto use_if_in = [&](Shard& shard) {
    const ChunkId id = shard.arena.FindLive(address);
    if (id != kNoChunk) use(shard, id);
    return id != kNoChunk;
  };
  ThreadState& self = ThreadState::Current();
  const auto lock_and_use_if_in = [&](Shard& shard) {
    if (!shard.MayContain(address)) return false;
    shard.lock.Lock(self);
    const Unlocker unlocker(shard.lock);
    return observers_.empty() && use_if_in(shard);
  };

  Shard& home = shards_.Home(self);
  if (lock_and_use_if_in(home)) return absl::OkStatus();
  for (const auto& shard : shards_.all()) {
    if (shard.get() != &home && lock_and_use_if_in(*shard)) {
      return absl::OkStatus();
    }
  }
  const ShardSet::AllLocked locked(shards_);
  for (const auto& shard : shards_.all()) {
    if (use_if_in(*shard)) return absl::OkStatus();
  }
  return BadPointerError(shards_, address);
}

void Engine::AdvanceSafeFrontier(uint64_t count) {
  const ShardSet::AllLocked locked(shards_);
  commons_.safe_frontier = std::max(commons_.safe_frontier, count);
  for (const auto& shard : shards_.all()) {
    shard->pending.AdvanceFrontier(commons_.safe_frontier);
  }
}

uint64_t Engine::Trim(uint64_t target_bytes) {
  const ShardSet::AllLocked locked(shards_);
  return TrimLocked(target_bytes);
}

uint64_t Engine::TrimLocked(uint64_t target_bytes) {
  const uint64_t& held = commons_.supply.ledger().held;
  const uint64_t held_before = held;
  for (const bool wait : {false, true}) {
    for (const auto& shard : shards_.all()) {
      if (wait && held > target_bytes) shard->pending.Drain();
      if (held > target_bytes) shard->grower->Trim(held - target_bytes);
    }
  }
  return held_before - held;
}

absl::Status Engine::SetLimit(uint64_t bytes) {
  if (commons_.options.growth == Growth::kFixed) {
    return MakeError(Error::kInvalidArgument,
                     "the limit of growth=fixed cannot change");
  }
  if (bytes == 0) {
    return MakeError(Error::kInvalidArgument, "the limit must be above 0");
  }
  const ShardSet::AllLocked locked(shards_);
  Supply::Ledger& ledger = commons_.supply.ledger();
  if (ledger.held > bytes) {
    uint64_t needed = 0;
    for (const auto& shard : shards_.all()) {
      shard->pending.Drain();
      needed += shard->grower->held_bytes() - shard->grower->SpareBytes();
    }
    if (needed > bytes) {
      return MakeError(
          Error::kOutOfMemory,
          absl::StrCat("live and pending buffers keep ", FormatSize(needed),
                       " held, so the limit cannot fall to ",
                       FormatSize(bytes)));
    }
    TrimLocked(bytes);
  }
  ledger.limit = std::min(bytes, kMaxBytes);
  return absl::OkStatus();
}

Stats Engine::GetStats() {
  const ShardSet::AllLocked locked(shards_);
  return StatsLocked();
}

Stats Engine::StatsLocked() {
  const Supply::Ledger& ledger = commons_.supply.ledger();
  const Shard::Allowance peaks = shards_.SettlePeaks();
  Stats stats{
      .failed_allocations = failed_allocations_,
      .pool_bytes = ledger.held,
      .limit_bytes = ledger.limit,
      .peak_requested_bytes = peaks.requested_bytes,
      .peak_bytes_in_use = peaks.bytes_in_use,
      .peak_pool_bytes = ledger.peak_held,
      .page_size = commons_.options.page_size.value_or(0),
      .pages_committed = ledger.pages_committed,
      .pages_released = ledger.pages_released,
      .pages_moved = ledger.pages_moved,
      .metadata_bytes = sizeof(*this),
      .shards = commons_.shard_count,
  };
  for (const auto& shard : shards_.all()) {
    const Usage& usage = shard->arena.usage();
    stats.allocations += shard->arena.allocations();
    stats.frees += shard->arena.frees();
    stats.requested_bytes += usage.requested_bytes;
    stats.bytes_in_use += usage.bytes_in_use;
    stats.pending_bytes += shard->pending.index().bytes();
    stats.largest_free_bytes =
        std::max(stats.largest_free_bytes, shard->LargestFree());
    stats.largest_alloc_size =
        std::max(stats.largest_alloc_size, usage.largest_alloc_size);
    stats.metadata_bytes += shard->metadata_bytes();
  }
  return stats;
}

void Engine::ResetPeaks() {
  const ShardSet::AllLocked locked(shards_);
  shards_.ResetPeaks();
  Supply::Ledger& ledger = commons_.supply.ledger();
  ledger.peak_held = ledger.held;
}

State Engine::Snapshot() {
  State state;
  std::vector<ShardCopy> copies;
  {
    const ShardSet::AllLocked locked(shards_);
    state = SummaryLocked();
    for (const auto& shard : shards_.all()) copies.emplace_back(*shard);
  }
  AddChunksToState(copies, state);
  return state;
}

State Engine::SummaryLocked() {
  const Stats stats = StatsLocked();
  State state;
  state.allocator_name = commons_.options.name;
  state.framework = Framework::kBfc;
  state.num_allocs = stats.allocations;
  state.peak_bytes_in_use = stats.peak_bytes_in_use;
  state.largest_alloc_size = stats.largest_alloc_size;

  Figures& figures = state.stated;
  figures.bytes_in_use = ByteRange::Exactly(stats.bytes_in_use);
  figures.free_bytes =
      ByteRange::Exactly(stats.pool_bytes - stats.bytes_in_use);
  figures.largest_free_bytes = ByteRange::Exactly(stats.largest_free_bytes);
  figures.padding_bytes =
      ByteRange::Exactly(stats.bytes_in_use - stats.requested_bytes);
  figures.limit_bytes = ByteRange::Exactly(stats.limit_bytes);
  figures.page_size = commons_.options.page_size;
  if (failure_.shard != nullptr &&
      failure_.shard->arena.allocations() == failure_.shard_allocations) {
    figures.failed_request_bytes = ByteRange::Exactly(failure_.size);
    figures.backing_refused = failure_.backing_refused;
    state.failed_op_name = OpName::FromId(failure_.op_name).text();
  }
  return state;
}

void Engine::AddObserver(Observer* observer) {
  const ShardSet::AllLocked locked(shards_);
  for (const auto& shard : shards_.all()) {
    const Arena& arena = shard->arena;
    for (const auto& [address, region] : arena.regions()) {
      for (ChunkId id = region.first; id != kNoChunk; id = arena[id].next) {
        if (arena[id].live()) observer->OnAlreadyLive(shard->Describe(id));
      }
    }
  }
  observers_.push_back(observer);
  shards_.AllowFastPath(false);
}

void Engine::RemoveObserver(Observer* observer) {
  const ShardSet::AllLocked locked(shards_);
  std::erase(observers_, observer);
  shards_.AllowFastPath(IsPlain());
}

bool Engine::Focus(ThreadState& self) {
  Shard* const home = &shards_.Home(self);
  if (thread_cache.engine_id == id_ && thread_cache.shard == home) return false;
  thread_cache = {id_, &self, home};
  return true;
}

// Whether placing and counting is all there is to do.
bool Engine::IsPlain() const {
  return observers_.empty() && !commons_.options.timestamps &&
         !commons_.options.keep_free && !commons_.supply.poisoner().active();
}

void Engine::LockForFork() { shards_.LockAll(); }

void Engine::UnlockAfterFork() {
  // In the child, an owner may be frozen half-way through the door.
  for (const auto& shard : shards_.all()) shard->lock.ForgetOwner();
  shards_.UnlockAll();
}

}  // namespace bfc::internal
