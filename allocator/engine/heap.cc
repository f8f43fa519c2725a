// A heap's key, its trims and its figures.
#include "allocator/engine/heap.h"

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "allocator/base/allocation.h"
#include "allocator/base/extent.h"
#include "allocator/base/options.h"
#include "allocator/base/stats.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/engine/heap_inline.h"
#include "allocator/engine/shared_state.h"
#include "allocator/engine/snapshot.h"
#include "allocator/growth/grower.h"
#include "allocator/growth/growth_rules.h"
#include "allocator/platform/mutex.h"

namespace bfc::internal {
namespace {

std::unique_ptr<Grower> NewGrower(Arena& arena, SharedState& shared,
                                  Bytes first_range) {
  GrowthRules rules = shared.rules.growth;
  rules.first_range = std::min(rules.first_range, first_range);
  return rules.growth == Growth::kPaged
             ? NewPageGrower(arena, shared.supply, rules)
             : NewRegionGrower(arena, shared.supply, rules);
}

}  // namespace

Heap::Heap(SharedState& shared, RemoteFrees& remote_frees, HeapHints& hints,
           uint32_t index, Bytes first_range)
    : arena(shared.rules.placement, index * kSerialsPerShard),
      grower(NewGrower(arena, shared, first_range)),
      pending(arena, shared.device,
              [this](ChunkId id, bool was_shared) {
                if (was_shared) {
                  shared_.supply.Tell(arena[id].extent(),
                                      MemoryChange::kSettled,
                                      safety.key().pool);
                }
                Recycle(id);
              }),
      safety(shared, arena, *grower, pending),
      shared_(shared),
      remote_frees_(remote_frees),
      hints_(hints),
      placer_(arena, *grower, pending),
      poisoned_(shared.supply.poisoner().active()) {
  grower->holes.on_switch = [this] { UpdateFastPath(); };
  if (shared.options.keep_free)
    grower->on_held_change = grower->holes.on_switch;
  Reassign({});
}

bool Heap::HasNoBuffers() const {
  return arena.allocations() == arena.frees() && pending.index().empty();
}

void Heap::Reassign(const ShardKey& key) {
  assert(HasNoBuffers());
  RefuseRemoteFrees();
  safety.Reassign(key);
  hints_.key_hash = key.hash();
  UpdateFastPath();
}

void Heap::Share() {
  RefuseRemoteFrees();
  Flush();
  arena.Unpark([&](ChunkId id) { placer_.Coalesce(id); });
  const std::vector<ChunkId> unsafe = safety.PrepareToShare();
  Reserve(static_cast<int>(arena.regions().size()));
  safety.Share(unsafe);
  hints_.key_hash = safety.key().hash();
  grower->holes.Stop();
}

void Heap::Unpark() {
  arena.Unpark([&](ChunkId id) { Recycle(id); });
}

Bytes Heap::SpareBytes() {
  if (shared_.device.capturing()) return kNoBytes;
  pending.Poll();
  Flush();
  return grower->SpareBytes();
}

Bytes Heap::Trim(Bytes bytes) {
  if (bytes == kNoBytes || shared_.device.capturing()) return kNoBytes;
  pending.Poll();
  Flush();
  const Bytes released = grower->Trim(bytes);
  grower->holes.Stop();
  return released;
}

void Heap::ShrinkTables() {
  if (!pending.index().empty() || shared_.waiters > 0) return;
  RefuseRemoteFrees();
  Flush();
  grower->holes.Stop();
  if (!arena.Shrink()) return;
  remote_frees_.Shrink();
  safety.users.rehash(0);
}

void Heap::TrimExcess() { Trim(Excess()); }

void Heap::UpdateFastPath() {
  recording_ = shared_.recording;
  keep_ = Bytes{shared_.options.keep_free.value_or(UINT64_MAX)} /
          std::max<uint32_t>(shared_.shard_count, 1);
  excess_below_ = grower->held_bytes() - std::min(grower->held_bytes(), keep_);
  const ShardKey& key = safety.key();
  const bool simple = !shared_.recording && !grower->holes.running();
  const bool open = simple && key.pool == Pool::kCommon;
  fast_path = {.plain_requests = open && !key.stream};
  if (simple && !remote_frees_.is_open() && shared_.waiters == 0) {
    fast_path.frees_down_to = excess_below_;
  }
  if (open && !shared_.device.has_streams()) {
    fast_path.stream_match = 0;
  } else if (open && key.stream) {
    fast_path.stream_mask = UINTPTR_MAX;
    fast_path.stream_match = static_cast<uintptr_t>(*key.stream);
  }
}

void Heap::EndDetours() {
  detours_ = 0;
  if (!remote_frees_.TakeWasUsed()) RefuseRemoteFrees();
  if (grower->holes.running() && !grower->holes.TakeSearched()) {
    grower->holes.Stop();
  }
}

bool Heap::StayWithinBudget() {
  DrainRemoteFrees();
  if (shared_.shard_count == 1) peak_budget.RaiseTo(arena.usage());
  return !OverBudget();
}

Allocation Heap::Describe(ChunkId id) const {
  const ChunkRecord& chunk = arena[id];
  const RegionRecord& region = *arena.RegionAt(chunk.address);
  return {
      .address = Raw(chunk.address),
      .requested_bytes = Raw(chunk.requested()),
      .allocated_bytes = Raw(chunk.size),
      .id = chunk.allocation_id,
      .label = {OpName::FromId(chunk.op_name), chunk.step_id},
      .region = region.ordinal,
      .offset = Raw(chunk.address - region.extent.begin),
      .stream = safety.StreamOf(chunk.address),
      .pool = safety.key().pool,
      .shared = safety.IsShared(chunk.address),
  };
}

void Heap::AddStats(Stats& stats) const {
  Bytes largest = pending.index().largest();
  Bytes unsafe = pending.index().bytes();
  if (safety.key().stream) {
    const auto add_run_from = [&](ChunkId id) {
      if (arena[arena[id].previous].idle()) return true;
      VisitPartsOf(IdleRun(arena.chunks(), id),
                   *arena.RegionAt(arena[id].address), grower->held(),
                   safety.PendingFrom(),
                   [&](Extent part, uint64_t freed_at_count) {
                     largest = std::max(largest, part.size());
                     if (freed_at_count != 0) unsafe += part.size();
                   });
      return true;
    };
    arena.VisitLargestFirst(add_run_from);
    arena.VisitSetAside(add_run_from);
  } else {
    largest = std::max(largest, grower->LargestIdle());
  }

  const Usage& usage = arena.usage();
  stats.allocations += arena.allocations();
  stats.frees += arena.frees();
  stats.requested_bytes += Raw(usage.requested_bytes);
  stats.bytes_in_use += Raw(usage.bytes_in_use);
  stats.pending_bytes += Raw(unsafe);
  stats.largest_free_bytes = std::max(stats.largest_free_bytes, Raw(largest));
  stats.largest_alloc_size =
      std::max(stats.largest_alloc_size, Raw(usage.largest_alloc_size));
  constexpr size_t kBytesPerUser = 96;
  stats.metadata_bytes += arena.metadata_bytes() + grower->metadata_bytes() +
                          pending.index().metadata_bytes() +
                          safety.users.size() * kBytesPerUser;
}

ArenaCopy Heap::Copy() {
  const MutexLock lock(remote_frees_.mutex());
  return {arena, grower->held(), safety.PendingFrom()};
}

}  // namespace bfc::internal
