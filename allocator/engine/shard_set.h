#ifndef BFC_ALLOCATOR_ENGINE_SHARD_SET_H_
#define BFC_ALLOCATOR_ENGINE_SHARD_SET_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

#include "allocator/engine/shard.h"
#include "allocator/engine/thread_state.h"

namespace bfc::internal {

inline constexpr int kMaxShards = 64;

// An allocator's shards, which thread uses which, and their joint peaks.
//
// Every thread starts in shard 0, and moves only if it keeps colliding with
// another's allocations. Shards are added and never removed.
class ShardSet {
 public:
  // Holds every shard's lock while it lives.
  class AllLocked {
   public:
    explicit AllLocked(ShardSet& shards) : shards_(shards) { shards.LockAll(); }
    ~AllLocked() { shards_.UnlockAll(); }
    AllLocked(const AllLocked&) = delete;
    AllLocked& operator=(const AllLocked&) = delete;

   private:
    ShardSet& shards_;
  };

  explicit ShardSet(Commons& commons);

  Shard& Home(const ThreadState& thread) const {
    return *homes_[thread.slot].load(std::memory_order_acquire);
  }
  std::span<const std::unique_ptr<Shard>> all() const {
    return {shards_.data(), commons_.shard_count.load()};
  }

  // These require that no shard is locked.
  void NoteCollision(ThreadState& self);
  // Releases up to `bytes` from shards whose threads have ended or left.
  void TrimAbandoned(ThreadState& self, uint64_t bytes);
  void LockAll();

  // These require that all are locked.
  void UnlockAll();
  // Whether threads may take the fast path, which only places and counts.
  void AllowFastPath(bool allowed);
  // Brings the peaks up to date, and shares out what is left below them as the
  // shards' allowances. No peak can be passed until one of those is.
  Shard::Allowance SettlePeaks();
  void ResetPeaks();

 private:
  void Move(ThreadState& self);
  Shard::Allowance Total() const;

  std::array<std::atomic<Shard*>, ThreadState::kSlots> homes_;
  Commons& commons_;
  std::array<std::unique_ptr<Shard>, kMaxShards> shards_;
  alignas(64) Shard::Allowance peaks_;
  bool fast_path_allowed_ = false;
  uint32_t moves_ = 0;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_SHARD_SET_H_
