#ifndef BFC_ALLOCATOR_ENGINE_SHARD_SET_H_
#define BFC_ALLOCATOR_ENGINE_SHARD_SET_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "allocator/engine/heap.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/shared_state.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

// The most that Options::shards may be.
inline constexpr int kMaxShards = 64;

// An allocator's shards, and which serves whom. They are added and never
// removed, but one with no buffers can pass to another key.
//
// Each stream has a shard, whatever threads use it. Requests with no stream go
// to their thread's home: all start in one, and a thread moves only if it keeps
// colliding with another's allocations.
class ShardSet {
 public:
  // Holds every shard's lock while it lives. A function that takes one needs
  // them all.
  class AllLocked {
   public:
    explicit AllLocked(ShardSet& shards) : shards_(shards) { shards.LockAll(); }
    ~AllLocked() { shards_.UnlockAll(); }
    AllLocked(const AllLocked&) = delete;
    AllLocked& operator=(const AllLocked&) = delete;

   private:
    ShardSet& shards_;
  };

  explicit ShardSet(SharedState& shared);

  // These take no lock, so what they find must be checked under one.
  std::span<Shard* const> all() const {
    const uint32_t count = shared_.shard_count;
    return {list_.load(), count};
  }
  ShardKey KeyOf(const Request& request) const {
    return {request.pool,
            shared_.has_stream_shards() ? request.stream : std::nullopt};
  }
  // Null if there is none yet.
  Shard* Find(const ShardKey& key, const ThreadState& self) const;
  uint32_t plain_count() const { return plain_count_; }

  // Finds or makes one. It is a plain one if the key can have none.
  Shard& Provide(const AllLocked&, const ShardKey& key, ThreadState& self);
  // Gives this thread another home than the one it shares with its rival.
  void Separate(const AllLocked&, ThreadState& self);
  void MoveIn(Shard& shard, const ThreadState& self) {
    homes_[self.slot] = &shard;
  }
  // Whether no running thread has it for a home.
  bool IsVacant(const Shard& shard) const;

  // Each shard's remote frees are drained.
  void LockAll();
  void UnlockAll();

  // Whether threads may take the fast path. Requires all locks.
  void AllowOwners(bool allowed);

 private:
  Shard& Add(const ShardKey& key);
  Shard* FindUnused(bool may_hold_memory) const;
  Shard& Reassign(Shard& shard, const ShardKey& key);

  std::array<std::atomic<Shard*>, ThreadState::kSlots> homes_ = {};
  SharedState& shared_;
  std::atomic<Shard* const*> list_ = nullptr;
  std::atomic<uint32_t> plain_count_ = 0;

  // These change only while all shards are locked.
  std::vector<std::unique_ptr<Shard>> shards_;
  // The last is `list_`; another thread may still be reading an earlier one.
  std::vector<std::vector<Shard*>> lists_;
  bool owners_allowed_ = false;
  uint32_t moves_ = 0;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_SHARD_SET_H_
