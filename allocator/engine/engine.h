#ifndef BFC_ALLOCATOR_ENGINE_ENGINE_H_
#define BFC_ALLOCATOR_ENGINE_ENGINE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/allocation.h"
#include "allocator/allocator.h"
#include "allocator/backing/backing.h"
#include "allocator/core/chunk_table.h"
#include "allocator/engine/fork_guard.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/shard_set.h"
#include "allocator/engine/thread_state.h"
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "allocator/stats.h"

namespace bfc::internal {

// What is behind an Allocator: it takes each call to the right shard, under the
// right locks. The commonest calls never get here: see
// fast_path.h.
class Engine final : private ForkParticipant {
 public:
  // Requires resolved options, and a backing in `hooks`.
  Engine(const Options& options, Hooks hooks);
  ~Engine();

  static Engine& Of(Allocator& allocator) { return *allocator.engine_; }

  // What fast_path.h knows this engine by.
  uint64_t id() const { return id_; }
  // Ends a fast allocation that took its shard past its allowance.
  void* LeaveAtPeak(uint64_t address);

  // allocator.h describes these.
  absl::StatusOr<void*> Allocate(const Request& request);
  absl::Status Deallocate(void* pointer, std::optional<Stream> stream);
  absl::Status RecordStream(void* pointer, Stream stream);
  absl::StatusOr<Allocation> Find(const void* pointer);
  void AdvanceSafeFrontier(uint64_t count);
  uint64_t Trim(uint64_t target_bytes);
  absl::Status SetLimit(uint64_t bytes);
  Stats GetStats();
  void ResetPeaks();
  State Snapshot();
  void AddObserver(Observer* observer);
  void RemoveObserver(Observer* observer);

  const Commons& commons() const { return commons_; }

 private:
  // The latest failure, which snapshots report until its shard allocates again.
  struct Failure {
    const Shard* shard = nullptr;
    uint64_t shard_allocations = 0;
    uint64_t size = 0;
    uint32_t op_name = 0;
    bool backing_refused = false;
  };

  // In engine_allocate.cc. The attempts return the address, or 0.
  bool RaiseLoneAllowance(Shard& shard);
  uint64_t AttemptAtHome(ThreadState& self, const Request& request);
  uint64_t AttemptEverywhere(ThreadState& self, const Request& request);
  uint64_t RetryWithCallback(ThreadState& self, const Request& request);
  uint64_t RetryUntilDeadline(ThreadState& self, const Request& request);
  absl::StatusOr<void*> AttemptOrFail(ThreadState& self,
                                      const Request& request);

  // In engine.cc.
  // Points this thread's cache at its shard here; false if it already was.
  bool Focus(ThreadState& self);
  absl::Status WithLiveChunk(const void* pointer,
                             absl::FunctionRef<void(Shard&, ChunkId)> use);
  bool IsPlain() const;
  void LockForFork() override;
  void UnlockAfterFork() override;
  // These require that all shards are locked.
  uint64_t TrimLocked(uint64_t target_bytes);
  Stats StatsLocked();
  // A state with no chunks yet.
  State SummaryLocked();

  const uint64_t id_;
  Commons commons_;
  ShardSet shards_;
  const std::function<bool(size_t)> on_pressure_;
  const std::function<void(const State&)> on_failure_;

  // These change only while all shards are locked.
  std::vector<Observer*> observers_;
  uint64_t failed_allocations_ = 0;
  Failure failure_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_ENGINE_H_
