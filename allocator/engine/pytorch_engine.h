#ifndef BFC_ALLOCATOR_ENGINE_PYTORCH_ENGINE_H_
#define BFC_ALLOCATOR_ENGINE_PYTORCH_ENGINE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/base/allocation.h"
#include "allocator/base/options.h"
#include "allocator/base/units.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/hooks.h"
#include "allocator/engine/journal.h"
#include "allocator/engine/pytorch_waits.h"
#include "allocator/platform/mutex.h"
#include "allocator/policy/pytorch_cache.h"

namespace bfc::internal {

// policy=pytorch: a PyTorchCache behind one mutex, as in PyTorch.
class PyTorchEngine final : public Engine {
 public:
  struct Segment {
    Address address{};
    uint32_t ordinal = 0;
  };

  PyTorchEngine(const Options& options, Hooks hooks);
  ~PyTorchEngine() override;

  absl::StatusOr<Pool> CreatePool() override;
  absl::Status ReleasePool(Pool pool) override;

  void PollStreams() override;

  // The rest lets a replay begin with a recorded pool, and follow its order.
  //
  // Adds a free segment for the stream and pool of `request`; or, if segments
  // are expandable, pages at `offset` in one. Empty if that cannot be had.
  std::optional<Segment> RestoreSegment(const Request& request, bool small,
                                        Bytes offset, Bytes size);
  // Allocates `bytes` in exactly this block. False unless it is free.
  bool RestoreBlock(Extent block, Bytes bytes);
  // Between equal blocks, the lower rank now wins, and not the older segment.
  void RankNextSegment(uint16_t rank);

 private:
  using Block = PyTorchCache::Block;
  class Turn;

  absl::StatusOr<Address> Attempt(const Request& request,
                                  NoRoom no_room) override;
  absl::Status AttemptAt(Address address, const Request& request) override;
  absl::Status Free(Address address, std::optional<Stream> stream) override;
  absl::Status AddStream(Address address, Stream stream) override;
  absl::Status ChangeLimit(Bytes limit) override;
  absl::StatusOr<Allocation> Describe(Address address) override;
  Bytes ReleaseDownTo(Bytes target) override;

  void LockAll() ABSL_NO_THREAD_SAFETY_ANALYSIS override { mutex_.Lock(); }
  void UnlockAll() ABSL_NO_THREAD_SAFETY_ANALYSIS override { mutex_.Unlock(); }

  // All that follows requires the mutex.
  void AddStats(Stats& stats) override;
  void AddFigures(Figures& figures) override;
  void ResetOwnPeaks() override;
  std::vector<ArenaCopy> CopyArenas() override;
  void VisitLive(absl::FunctionRef<void(const Allocation&)> visit) override;
  void VisitHeld(absl::FunctionRef<void(Extent, Pool)> visit) override;
  std::vector<JournalPage*> JournalPages() override { return {&page_}; }

  Address Announce(Block block, size_t alignment);
  Allocation Describe(Block block) const;
  absl::Status NotLiveError(Address address) const;
  bool Quiesce();
  Bytes TrimLocked(Bytes target);

  Mutex mutex_;
  PyTorchCache cache_;
  PyTorchWaits waits_;
  JournalPage page_;
  Bytes peak_in_use_{};
  Bytes peak_requested_{};
  Request last_failure_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_PYTORCH_ENGINE_H_
