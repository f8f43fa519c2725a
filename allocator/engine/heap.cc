// A heap's tenant, its gate and its figures.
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
#include "allocator/engine/commons.h"
#include "allocator/engine/heap_inline.h"
#include "allocator/engine/snapshot.h"
#include "allocator/growth/grower.h"
#include "allocator/growth/growth_rules.h"
#include "allocator/platform/mutex.h"

namespace bfc::internal {
namespace {

// Each shard numbers its allocations from its own multiple of this.
constexpr uint64_t kSerialsPerShard = uint64_t{1} << 48;

std::unique_ptr<Grower> NewGrower(Arena& arena, Commons& commons,
                                  Bytes first_range) {
  GrowthRules rules = commons.rules.growth;
  rules.first_range = first_range;
  return rules.growth == Growth::kPaged
             ? NewPageGrower(arena, commons.supply, rules)
             : NewRegionGrower(arena, commons.supply, rules);
}

}  // namespace

Heap::Heap(Commons& commons, Inbox& inbox, Signs& signs, uint32_t index,
           Bytes first_range)
    : arena(commons.rules.placement, index * kSerialsPerShard),
      grower(NewGrower(arena, commons, first_range)),
      pending(arena, commons.device,
              [this](ChunkId id, bool shared) {
                if (shared) {
                  commons_.supply.Tell(arena[id].extent(),
                                       MemoryChange::kSettled, tenant_.pool);
                }
                Recycle(id);
              }),
      commons_(commons),
      inbox_(inbox),
      signs_(signs),
      placer_(arena, *grower, pending),
      poisoned_(commons.supply.poisoner().active()) {
  grower->holes.on_switch = [this] { UpdateGate(); };
  Let({});
}

Heap::~Heap() {
  // Engine::Stop() has waited for a lazy device.
  if (!commons_.device.lazy()) pending.Drain();
}

bool Heap::HasNoBuffers() const {
  return arena.allocations() == arena.frees() && pending.index().empty();
}

void Heap::Let(const Tenant& tenant) {
  assert(HasNoBuffers());
  CloseInbox();
  tenant_ = tenant;
  signs_.tenant_key = tenant.key();
  pool_released_ = false;
  fenced_frees_ = arena.frees();
  grower->pool = tenant.pool;
  // A graph may write to its pool at any time, also where that is free.
  grower->safe_below = tenant.pool != Pool::kCommon ? 0
                       : commons_.device.lazy()     ? arena.usage().actions + 1
                                                    : UINT64_MAX;
  UpdateGate();
}

void Heap::ReleasePool() {
  pool_released_ = true;
  if (!commons_.device.lazy()) grower->safe_below = UINT64_MAX;
}

void Heap::Share() {
  const Stream stream = *tenant_.stream;
  CloseInbox();
  Flush();
  arena.Unpark([&](ChunkId id) { placer_.Coalesce(id); });

  // First all that can throw, which leaves a lane that still works.
  std::vector<ChunkId> unsafe;
  arena.VisitAll([&](ChunkId id) {
    if (arena[id].state() == ChunkState::kLive) {
      users_.emplace(arena[id].address, StreamList{stream});
      arena[id].set_state(ChunkState::kLiveOnStream);
    } else if (arena[id].state() == ChunkState::kFree &&
               arena[id].action_count >= grower->safe_below) {
      unsafe.push_back(id);
    }
  });
  pending.ReserveFor(stream, unsafe.size());
  Reserve(static_cast<int>(arena.regions().size()));

  for (const ChunkId id : unsafe) {
    const Address used_end = arena.RegionAt(arena[id].address)->used_end;
    if (used_end <= arena[id].address) continue;
    arena.Detach(id);
    if (used_end < arena[id].extent().end) {
      arena.Attach(arena.Split(id, used_end - arena[id].address));
    }
    pending.Adopt(id, ++commons_.timing_count, stream);
  }
  tenant_ = {};
  signs_.tenant_key = tenant_.key();
  grower->holes.Stop();
}

bool Heap::IsUnfenced() const {
  if (tenant_.pool != Pool::kCommon && !pool_released_) {
    return pending.WaitsForStreams();
  }
  return grower->held_bytes() != kNoBytes &&
         (arena.frees() != fenced_frees_ || grower->safe_below == 0 ||
          pending.WaitsForStreams());
}

void Heap::Fenced(const Counts& counts) {
  if (counts.tenant == tenant_ &&
      (tenant_.pool == Pool::kCommon || counts.pool_released)) {
    grower->safe_below = std::max(grower->safe_below, counts.actions + 1);
    fenced_frees_ = std::max(fenced_frees_, counts.frees);
  }
  pending.Reach(std::nullopt, counts.timing_count);
  Unpark();
}

void Heap::Unpark() {
  arena.Unpark([&](ChunkId id) { Recycle(id); });
}

bool Heap::Flush() {
  const bool cached = placer_.FlushCache();
  return placer_.FlushNursery() || cached;
}

Bytes Heap::SpareBytes() {
  if (commons_.device.capturing()) return kNoBytes;
  pending.Poll();
  Flush();
  return grower->SpareBytes();
}

Bytes Heap::Trim(Bytes bytes) {
  if (bytes == kNoBytes || commons_.device.capturing()) return kNoBytes;
  pending.Poll();
  Flush();
  const Bytes released = grower->Trim(bytes);
  grower->holes.Stop();
  return released;
}

void Heap::ShrinkTables() {
  if (!pending.index().empty() || commons_.waiters > 0) return;
  CloseInbox();
  Flush();
  grower->holes.Stop();
  if (!arena.Shrink()) return;
  mail_ = std::vector<ChunkId>();
  users_.rehash(0);
}

void Heap::TrimExcess() { Trim(Excess()); }

void Heap::UpdateGate() {
  recording_ = commons_.recording;
  keep_ = Bytes{commons_.options.keep_free.value_or(UINT64_MAX)} /
          std::max<uint32_t>(commons_.shard_count, 1);
  const bool simple = !commons_.recording && !grower->holes.running();
  const bool open = simple && tenant_.pool == Pool::kCommon;
  gate = {.plain_requests = open && !tenant_.stream,
          .frees = simple && !inbox_open_ && !commons_.options.keep_free &&
                   commons_.waiters == 0};
  if (open && !commons_.device.has_streams()) {
    gate.stream_match = 0;
  } else if (open && tenant_.stream) {
    gate.stream_mask = UINTPTR_MAX;
    gate.stream_match = static_cast<uintptr_t>(*tenant_.stream);
  }
}

void Heap::EndDetours() {
  detours_ = 0;
  if (!std::exchange(had_mail_, false)) CloseInbox();
  if (grower->holes.running() && !grower->holes.TakeSearched()) {
    grower->holes.Stop();
  }
}

// A lone shard's allowance is the peak itself.
bool Heap::StayWithinAllowance() {
  CollectMail();
  if (commons_.shard_count != 1) return !OverAllowance();
  const Usage& usage = arena.usage();
  allowance = {std::max(allowance.bytes_in_use, usage.bytes_in_use),
               std::max(allowance.requested_bytes, usage.requested_bytes)};
  return true;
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
      .stream = StreamOf(chunk.address),
  };
}

std::optional<Stream> Heap::StreamOf(Address address) const {
  const auto users = users_.find(address);
  if (users == users_.end()) return tenant_.stream;
  if (users->second.empty()) return std::nullopt;
  return users->second.front();
}

uint64_t Heap::PendingFrom() const {
  return tenant_.stream ? std::max<uint64_t>(grower->safe_below, 1)
                        : UINT64_MAX;
}

void Heap::AddStats(Stats& stats) const {
  Bytes largest = pending.index().largest();
  Bytes unsafe = pending.index().bytes();
  if (tenant_.stream) {
    const auto add_run_from = [&](ChunkId id) {
      if (arena[arena[id].previous].idle()) return true;
      VisitPartsOf(IdleRun(arena.chunks(), id),
                   *arena.RegionAt(arena[id].address), grower->held(),
                   PendingFrom(), [&](Extent part, uint64_t freed_at_count) {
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
  stats.metadata_bytes +=
      arena.metadata_bytes() + grower->held().metadata_bytes() +
      grower->holes.metadata_bytes() + pending.index().metadata_bytes() +
      users_.size() * kBytesPerUser;
}

ArenaCopy Heap::Copy() {
  const MutexLock lock(inbox_.mutex());
  return {arena, grower->held(), PendingFrom()};
}

}  // namespace bfc::internal
