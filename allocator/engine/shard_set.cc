#include "allocator/engine/shard_set.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "allocator/base/allocation.h"
#include "allocator/base/units.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/shared_state.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {
namespace {

// Each costs bookkeeping and addresses. Further streams are guests.
constexpr ptrdiff_t kMaxStreamShards = 160;
// Their serial numbers must not wrap.
constexpr size_t kMostShards = 1 << 16;
// A job may have a pool for each of a thousand graphs.
constexpr Bytes kFirstRangeOfPool{uint64_t{16} << 30};

}  // namespace

ShardSet::ShardSet(SharedState& shared) : shared_(shared) {
  Shard& first = Add({});
  for (auto& home : homes_) home.store(&first, std::memory_order_relaxed);
  UnlockAll();
}

Shard* ShardSet::Find(const ShardKey& key, const ThreadState& self) const {
  if (key.plain()) return homes_[self.slot].load(std::memory_order_acquire);
  const uint64_t hash = key.hash();
  for (Shard* shard : all()) {
    if (shard->hints.key_hash.load(std::memory_order_relaxed) == hash) {
      return shard;
    }
  }
  return nullptr;
}

Shard& ShardSet::Provide(const AllLocked& locked, const ShardKey& key,
                         ThreadState& self) {
  const auto serves = [&](Shard* shard) {
    return shard->locked_heap().safety.key() == key;
  };
  if (Shard* home = homes_[self.slot]; serves(home)) return *home;
  const auto found = std::ranges::find_if(all(), serves);
  Shard* shard = found != all().end() ? *found : nullptr;

  if (shard == nullptr && key.pool == Pool::kCommon) {
    Heap& first = shards_[0]->locked_heap();
    const bool crowded =
        key.stream && std::ranges::count_if(all(), [](Shard* each) {
                        const ShardKey& other =
                            each->locked_heap().safety.key();
                        return other.stream && other.pool == Pool::kCommon;
                      }) >= kMaxStreamShards;
    if (shared_.rules.one_arena) {
      // Only the first stream has it to itself, and only until a second comes.
      if (first.arena.allocations() == 0 && first.pending.index().empty()) {
        return Reassign(*shards_[0], key);
      }
      if (first.safety.key().stream) first.Share();
      plain_count_ = 1;
      return *shards_[0];
    }
    if (crowded) {
      shard = FindUnused(/*may_hold_memory=*/true);
      if (shard == nullptr) return Provide(locked, {}, self);
      Reassign(*shard, key);
    }
  }
  if (shard == nullptr) {
    shard = FindUnused(/*may_hold_memory=*/false);
    shard = shard != nullptr ? &Reassign(*shard, key) : &Add(key);
  }
  if (key.plain()) MoveIn(*shard, self);
  return *shard;
}

Shard* ShardSet::FindUnused(bool may_hold_memory) const {
  for (Shard* shard : all().subspan(shared_.rules.one_arena ? 1 : 0)) {
    Heap& heap = shard->locked_heap();
    const bool common = heap.safety.key().pool == Pool::kCommon;
    if (!heap.HasNoBuffers() || !(common || heap.safety.pool_released()))
      continue;
    if (!common) heap.Trim(kMaxBytes);
    if (heap.grower->held_bytes() == kNoBytes ||
        (may_hold_memory && common && !heap.safety.IsUnfenced())) {
      return shard;
    }
  }
  return nullptr;
}

Shard& ShardSet::Reassign(Shard& shard, const ShardKey& key) {
  Heap& heap = shard.locked_heap();
  plain_count_ += int{key.plain()} - int{heap.safety.key().plain()};
  heap.Reassign(key);
  return shard;
}

// The new shard is locked, like the rest.
Shard& ShardSet::Add(const ShardKey& key) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  const size_t count = shards_.size();
  if (count == kMostShards) throw std::bad_alloc();
  if (lists_.empty() || lists_.back().size() == count) {
    std::vector<Shard*> list(2 * count + 2);
    std::ranges::copy(all(), list.begin());
    lists_.push_back(std::move(list));
    list_ = lists_.back().data();
  }
  ThreadState& self = ThreadState::Current();
  const Bytes first_range = key.pool != Pool::kCommon ? kFirstRangeOfPool
                            : key.stream              ? shared_.supply.limit()
                                                      : kMaxBytes;
  Shard& shard = *shards_.emplace_back(
      std::make_unique<Shard>(shared_, count, first_range));
  shard.lock.LockBriefly(self);
  shard.lock.AllowOwner(owners_allowed_);
  lists_.back()[count] = &shard;
  shared_.shard_count = count + 1;
  ++plain_count_;
  for (Shard* each : all()) each->heap.UpdateFastPath();
  return Reassign(shard, key);
}

void ShardSet::Separate(const AllLocked&, ThreadState& self) {
  Shard* const old_home = homes_[self.slot];
  // The rival may have just moved out itself.
  if (self.rival == nullptr || homes_[self.rival->slot] != old_home) return;

  std::vector<Shard*> others;
  for (Shard* shard : all()) {
    if (shard != old_home && shard->locked_heap().safety.key().plain()) {
      others.push_back(shard);
    }
  }
  const auto vacant = std::ranges::find_if(
      others, [&](const Shard* shard) { return IsVacant(*shard); });
  Shard* home = nullptr;
  if (vacant != others.end()) {
    home = *vacant;
  } else if (plain_count_ < static_cast<uint32_t>(*shared_.options.shards)) {
    home = &Add({});
  } else if (!others.empty()) {
    home = others[++moves_ % others.size()];
  } else {
    return;
  }
  home->resident = &self;
  if (old_home->resident == &self) old_home->resident = self.rival;
  MoveIn(*home, self);
}

bool ShardSet::IsVacant(const Shard& shard) const {
  const ThreadState* resident = shard.resident;
  return resident == nullptr || resident->serial == 0 ||
         homes_[resident->slot] != &shard;
}

void ShardSet::LockAll() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  ThreadState& self = ThreadState::Current();
  // Holding the first keeps the count from changing.
  all().front()->lock.LockBriefly(self);
  for (Shard* shard : all().subspan(1)) shard->lock.LockBriefly(self);
  for (Shard* shard : all()) shard->heap.DrainRemoteFrees();
}

void ShardSet::UnlockAll() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  const std::span<Shard* const> shards = all();
  for (size_t index = shards.size(); index-- > 0;) shards[index]->lock.Unlock();
}

void ShardSet::AllowOwners(bool allowed) {
  owners_allowed_ = allowed;
  for (Shard* shard : all()) {
    shard->lock.AssertHeld();
    shard->lock.AllowOwner(allowed);
  }
}

}  // namespace bfc::internal
