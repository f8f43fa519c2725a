#ifndef BFC_ALLOCATOR_ENGINE_ENGINE_H_
#define BFC_ALLOCATOR_ENGINE_ENGINE_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/base/allocation.h"
#include "allocator/base/extent.h"
#include "allocator/base/options.h"
#include "allocator/base/stats.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/engine/hooks.h"
#include "allocator/engine/journal.h"
#include "allocator/engine/snapshot.h"
#include "allocator/growth/supply.h"
#include "allocator/platform/fork_guard.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/streams/device.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

class Checker;
struct Shard;

// What is behind an Allocator. This class is what all have in common: it checks
// each call, escalates a request that does not fit, and serves those who
// listen. A subclass places the buffers, under locks of its own. The commonest
// calls never get here: see fast_path.h.
//
// A subclass calls JoinForkGuard() when it is whole, and Stop() first thing in
// its destructor.
class Engine : public ForkParticipant {
 public:
  virtual ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // allocator.h describes these.
  absl::StatusOr<void*> Allocate(Request request);
  absl::Status AllocateAt(void* pointer, Request request);
  absl::Status Deallocate(void* pointer, std::optional<Stream> stream);
  absl::Status RecordStream(void* pointer, Stream stream);
  absl::Status Resize(void* pointer, size_t bytes);
  // On memory that the CPU cannot touch, for a replay, it copies nothing.
  absl::StatusOr<void*> Reallocate(void* pointer, size_t bytes,
                                   size_t alignment);
  absl::StatusOr<Allocation> Find(Address address);
  virtual absl::StatusOr<Pool> CreatePool() = 0;
  virtual absl::Status ReleasePool(Pool pool) = 0;
  virtual uint64_t timing_count() const { return 0; }
  virtual void AdvanceSafeFrontier(uint64_t /*count*/) {}
  Bytes Trim(Bytes target);
  absl::Status SetLimit(Bytes limit);
  Stats GetStats();
  void ResetPeaks();
  State Snapshot();
  void AddObserver(Observer* observer);
  void RemoveObserver(Observer* observer);
  void WatchMemory(MemoryWatcher watcher);

  // For a replay, which knows that the job has waited for the device here.
  virtual void WaitForStreams() {}
  void BeginCapture() { device_.BeginCapture(); }
  virtual void EndCapture() { device_.EndCapture(); }

  // For a framework whose allocator this is.
  //
  // Allocate(), but null if there is no room: nobody hears of a failure.
  absl::StatusOr<void*> AllocateQuietly(Request request);
  // Takes no lock, and is never wrong when it says no.
  virtual bool MayOwn(Address /*address*/) const { return true; }
  // These hold all locks meanwhile.
  void WalkHeld(absl::FunctionRef<void(Extent, Pool)> visit);
  void WalkLive(absl::FunctionRef<void(const Allocation&)> visit);
  // Takes back the shared buffers that their streams have finished with.
  virtual void PollStreams() = 0;
  // Promises that a stream outlives the buffers that it uses, so that events
  // can be recorded at a free, or when the capture ends.
  virtual void TrustStreams() {}

  // For fast_path.h. Returns the bytes that the buffer was requested with; or
  // none, changing nothing, if it takes Deallocate().
  virtual Bytes TryFree(Address /*address*/, std::optional<Stream> /*stream*/) {
    return kNoBytes;
  }

  // The queue gets the buffers that are live, then all that happens.
  void StartJournal(const std::shared_ptr<JournalQueue>& queue);
  void StopJournal(const std::shared_ptr<JournalQueue>& queue);
  // Passes the shards' pages on. A thread that has filled one then waits for
  // the recorders to keep up.
  void CutJournal(bool wait);

  const Options& options() const { return options_; }
  Supply& supply() { return supply_; }
  Device& device() { return device_; }

  // What lives as long as the allocator, and may use it till its end.
  std::shared_ptr<void> companion;

  // By ThreadState::slot, the shard that each thread last allocated from. An
  // engine without shards leaves them null.
  std::array<std::atomic<Shard*>, ThreadState::kSlots> shard_of_thread = {};

 protected:
  // To be called, with all locks still held, when a request finds no room.
  // Snapshots report the failure until `home` allocates again; or, if that is
  // null, until anything does.
  using NoRoom = absl::FunctionRef<void(const Arena* home)>;

  // Requires resolved options, and a backing in `hooks`.
  Engine(const Options& options, Hooks hooks);
  // Leaves the fork guard, and waits for the device.
  void Stop();

  // These get checked arguments, and no lock is held. They may throw
  // std::bad_alloc, having changed no buffer.
  //
  // Does all that the engine can by itself for a request of 1 byte or more.
  // kNoAddress after calling `no_room`.
  virtual absl::StatusOr<Address> Attempt(const Request& request,
                                          NoRoom no_room) = 0;
  virtual absl::Status AttemptAt(Address address, const Request& request);
  // The buffer's address, or kNoAddress if it is unchanged. It may move by its
  // pages, keeping its alignment within one, if `may_move`.
  virtual absl::StatusOr<Address> AttemptResize(Address address, Bytes bytes,
                                                bool may_move);
  virtual absl::Status Free(Address address, std::optional<Stream> stream) = 0;
  virtual absl::StatusOr<Allocation> Describe(Address address) = 0;
  virtual Bytes ReleaseDownTo(Bytes target) = 0;
  // `address` may be kNoAddress.
  virtual absl::Status AddStream(Address address, Stream stream) = 0;
  // Trims as needed, and calls Supply::SetLimit().
  virtual absl::Status ChangeLimit(Bytes limit) = 0;

  virtual void LockAll() = 0;
  virtual void UnlockAll() = 0;

  // All that follows requires all locks.
  //
  // Fills in what the supply does not know.
  virtual void AddStats(Stats& stats) = 0;
  virtual void AddFigures(Figures& /*figures*/) {}
  virtual void ResetOwnPeaks() = 0;
  virtual std::vector<ArenaCopy> CopyArenas() = 0;
  virtual void VisitLive(absl::FunctionRef<void(const Allocation&)> visit) = 0;
  virtual void VisitHeld(absl::FunctionRef<void(Extent, Pool)> visit) = 0;
  // At least one.
  virtual std::vector<JournalPage*> JournalPages() = 0;
  // observers() or recording() has changed.
  virtual void ListenersChanged() {}
  virtual void PrepareForFork() {}
  virtual void RecoverFromFork(bool /*in_child*/) {}

  // Any one lock is enough to read these.
  const std::vector<Observer*>& observers() const { return observers_; }
  bool checked() const { return checker_ != nullptr; }
  bool recording() const { return !journals_.empty(); }

  void ForgetFailure(const Arena* home) {
    if (failure_ && failure_->home == home) failure_.reset();
  }

 private:
  class Everything;

  struct Failure {
    const Arena* home = nullptr;
    uint64_t allocations = 0;
    Bytes size{};
    OpName op_name;
    bool backing_refused = false;
  };

  void LockForFork() final;
  void UnlockAfterFork(bool in_child) final;

  // Checks it, and identifies its stream.
  absl::Status Prepare(Request& request) const;
  absl::StatusOr<Address> Escalate(const Request& request);
  // In engine_checks.cc, for when there is a checker.
  absl::StatusOr<Address> AllocateChecked(const Request& request);
  absl::Status FreeChecked(Address address);
  absl::StatusOr<Address> ResizeChecked(Address address, Bytes bytes);
  void StopKeepingBack(Bytes most = kNoBytes);

  absl::StatusOr<Address> AttemptWithCallback(const Request& request);
  absl::StatusOr<Address> AttemptUntilDeadline(const Request& request);
  absl::StatusOr<Address> AttemptOrFail(const Request& request);

  Stats StatsLocked();
  // A state with no chunks yet.
  State SummaryLocked();
  void NoteFailureLocked(const Request& request, const Arena* home);
  void CutJournalLocked();

  const Options options_;
  Supply supply_;
  Device device_;
  const std::unique_ptr<Checker> checker_;
  const std::function<bool(size_t)> on_pressure_;
  const std::function<void(const State&)> on_failure_;

  // These change only while all locks are held.
  std::function<void(const State&)> on_first_failure_;
  std::vector<Observer*> observers_;
  std::vector<std::shared_ptr<JournalQueue>> journals_;
  uint64_t failed_allocations_ = 0;
  std::optional<Failure> failure_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_ENGINE_H_
