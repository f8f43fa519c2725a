#include "allocator/engine/shard_set.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <new>

#include "allocator/core/usage.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/thread_state.h"

namespace bfc::internal {
namespace {

// A shard costs memory, so a rare collision earns none.
constexpr int kCollisionsToMove = 8;
constexpr std::chrono::nanoseconds kCollisionWindow =
    std::chrono::milliseconds(10);

}  // namespace

ShardSet::ShardSet(Commons& commons) : commons_(commons) {
  shards_[0] = std::make_unique<Shard>(commons, 0);
  for (auto& home : homes_)
    home.store(shards_[0].get(), std::memory_order_relaxed);
  commons.shard_count = 1;
}

void ShardSet::NoteCollision(ThreadState& self) {
  if (commons_.options.shards == 1) return;
  const int64_t now = std::chrono::nanoseconds(
                          std::chrono::steady_clock::now().time_since_epoch())
                          .count();
  if (now - self.first_collision_ns > kCollisionWindow.count()) {
    self.first_collision_ns = now;
    self.collisions = 0;
  }
  if (++self.collisions < kCollisionsToMove) return;
  self.collisions = 0;
  const AllLocked locked(*this);
  Move(self);
}

void ShardSet::Move(ThreadState& self) {
  Shard& old_home = Home(self);
  // The rival may have just moved out itself.
  const auto shared_with = [&](const ThreadState* other) {
    return other != nullptr && other != &self && &Home(*other) == &old_home;
  };
  if (!shared_with(self.rival)) return;

  const uint32_t count = commons_.shard_count;
  Shard* home = nullptr;
  if (count < static_cast<uint32_t>(*commons_.options.shards)) {
    SettlePeaks();
    shards_[count].reset(new (std::nothrow) Shard(commons_, count));
    home = shards_[count].get();
    if (home == nullptr) return;
    home->lock.LockBriefly(self);
    home->lock.AllowOwner(fast_path_allowed_);
    commons_.shard_count = count + 1;
    SettlePeaks();
  } else {
    home = shards_[++moves_ % count].get();
  }
  home->resident = &self;
  if (old_home.resident == &self) old_home.resident = self.rival;
  homes_[self.slot] = home;
}

void ShardSet::TrimAbandoned(ThreadState& self, uint64_t bytes) {
  for (const auto& shard : all()) {
    const ThreadState* resident = shard->resident;
    if (resident == nullptr || shard.get() == &Home(self) ||
        (resident->alive && &Home(*resident) == shard.get())) {
      continue;
    }
    shard->lock.LockBriefly(self);
    const Unlocker unlocker(shard->lock);
    bytes -= std::min(bytes, shard->grower->Trim(bytes));
    if (bytes == 0) return;
  }
}

void ShardSet::LockAll() {
  ThreadState& self = ThreadState::Current();
  // Holding the first keeps the count from changing.
  for (uint32_t index = 0; index < commons_.shard_count; ++index) {
    shards_[index]->lock.LockBriefly(self);
  }
}

void ShardSet::UnlockAll() {
  for (uint32_t index = commons_.shard_count; index-- > 0;) {
    shards_[index]->lock.Unlock();
  }
}

void ShardSet::AllowFastPath(bool allowed) {
  fast_path_allowed_ = allowed;
  for (const auto& shard : all()) shard->lock.AllowOwner(allowed);
}

Shard::Allowance ShardSet::SettlePeaks() {
  const uint64_t count = commons_.shard_count;
  // A lone shard raises its own allowance, which is then the peak.
  if (count == 1) peaks_ = shards_[0]->allowance;
  const Shard::Allowance total = Total();
  peaks_.bytes_in_use = std::max(peaks_.bytes_in_use, total.bytes_in_use);
  peaks_.requested_bytes =
      std::max(peaks_.requested_bytes, total.requested_bytes);
  for (const auto& shard : all()) {
    const Usage& usage = shard->arena.usage();
    shard->allowance = {
        usage.bytes_in_use + (peaks_.bytes_in_use - total.bytes_in_use) / count,
        usage.requested_bytes +
            (peaks_.requested_bytes - total.requested_bytes) / count};
  }
  return peaks_;
}

void ShardSet::ResetPeaks() {
  peaks_ = {};
  for (const auto& shard : all()) {
    shard->allowance = {};
    shard->arena.ResetLargestAllocation();
  }
  SettlePeaks();
}

Shard::Allowance ShardSet::Total() const {
  Shard::Allowance total;
  for (const auto& shard : all()) {
    total.bytes_in_use += shard->arena.usage().bytes_in_use;
    total.requested_bytes += shard->arena.usage().requested_bytes;
  }
  return total;
}

}  // namespace bfc::internal
