#ifndef BFC_ALLOCATOR_ENGINE_SHARDED_ENGINE_H_
#define BFC_ALLOCATOR_ENGINE_SHARDED_ENGINE_H_

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/base/allocation.h"
#include "allocator/base/options.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/hooks.h"
#include "allocator/engine/patience.h"
#include "allocator/engine/peaks.h"
#include "allocator/engine/placer.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/shard_set.h"
#include "allocator/engine/shared_state.h"
#include "allocator/policy/rules.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

// The engine of the policies that are best fit in an Arena. It takes each call
// to the right shard, under the right locks.
class ShardedEngine final : public Engine {
 public:
  ShardedEngine(const Options& options, const PolicyRules& rules, Hooks hooks);
  ~ShardedEngine() override;

  // For fast_path.h, in sharded_detours.cc. TryAllocate() requires a thread
  // with a state, and an alignment that is 0 or a power of two.
  void* TryAllocate(size_t bytes, size_t alignment,
                    std::optional<Stream> stream);
  Bytes TryFree(Address address, std::optional<Stream> stream) override;
  bool MayOwn(Address address) const override;
  // Returns `address`.
  void* LeaveAndFinish(Shard& shard, Address address)
      ABSL_UNLOCK_FUNCTION(shard.lock);

  absl::StatusOr<Pool> CreatePool() override;
  absl::Status ReleasePool(Pool pool) override;
  uint64_t timing_count() const override { return shared_.timing_count; }
  void AdvanceSafeFrontier(uint64_t count) override;

  void WaitForStreams() override;
  void PollStreams() override;
  void TrustStreams() override;
  void EndCapture() override;
  bool Tick() override;

 private:
  using AllLocked = ShardSet::AllLocked;

  // In sharded_allocate.cc.
  absl::StatusOr<Address> Attempt(const Request& request,
                                  NoRoom no_room) override;
  absl::Status AttemptAt(Address address, const Request& request) override;
  Address AttemptAtHome(ThreadState& self, const RoundedRequest& rounded,
                        bool may_grow);

  absl::StatusOr<Address> AttemptEverywhere(ThreadState& self,
                                            const RoundedRequest& rounded,
                                            NoRoom no_room);
  void NoteCollision(ThreadState& self);
  void Announce(const AllLocked&, const Shard& home, Address address,
                const Request& request);

  // In sharded_resize.cc.
  absl::StatusOr<Address> AttemptResize(Address address, Bytes bytes,
                                        bool may_move) override;

  // In sharded_idle.cc, with Tick().
  Address BorrowFromIdle(ThreadState& self, const RoundedRequest& rounded);
  void TrimIdleThreads(ThreadState& self, Bytes bytes, bool swollen);
  void TrimIdleStreams(const Shard& home);
  void WatchForIdlePages();

  // In sharded_engine.cc.
  absl::Status Free(Address address, std::optional<Stream> stream) override;
  absl::Status AddStream(Address address, Stream stream) override;
  absl::Status ChangeLimit(Bytes limit) override;
  absl::StatusOr<Allocation> Describe(Address address) override;
  Bytes ReleaseDownTo(Bytes target) override;
  // Calls `use` on each heap that may hold `address`, until it returns true.
  absl::Status WithHeapOf(Address address, absl::FunctionRef<bool(Heap&)> use,
                          bool freeing);
  // Empty for all streams.
  void NoteAlive(std::optional<Stream> stream);
  // Calls `attempt` with all locks held, and again after each wait for the
  // device, until it returns true or waiting is of no more use.
  // Adds what goes back to the backing meanwhile to `released`.
  void UntilDone(absl::FunctionRef<bool(const AllLocked&)> attempt,
                 Bytes* released = nullptr);
  void TrimLocked(const AllLocked&, Bytes target);
  void Finish(Heap::DeferredWork deferred, const Shard& shard) noexcept;

  void LockAll() override { shards_.LockAll(); }
  void UnlockAll() override { shards_.UnlockAll(); }
  void AddStats(Stats& stats) override;
  void AddFigures(Figures& figures) override;
  void ResetOwnPeaks() override { peaks_.Reset(shards_.all()); }
  std::vector<ArenaCopy> CopyArenas() override;
  void VisitLive(absl::FunctionRef<void(const Allocation&)> visit) override;
  void VisitHeld(absl::FunctionRef<void(Extent, Pool)> visit) override;
  std::vector<JournalPage*> JournalPages() override;
  void ListenersChanged() override;
  void PrepareForFork() override;
  void RecoverFromFork(bool in_child) override;

  SharedState shared_;
  ShardSet shards_;
  // Whether pages that stay idle go back unasked.
  const bool gives_back_;
  Patience patience_;  // Only Tick() uses it.

  // These change only while all shards are locked.
  Peaks peaks_;
  bool fast_path_allowed_ = false;
  std::set<Pool> pools_;  // That have not been released.
  uint64_t pools_created_ = 0;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_SHARDED_ENGINE_H_
