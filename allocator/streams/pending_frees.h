#ifndef BFC_ALLOCATOR_STREAMS_PENDING_FREES_H_
#define BFC_ALLOCATOR_STREAMS_PENDING_FREES_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "allocator/base/allocation.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/streams/device.h"
#include "allocator/streams/pending_index.h"

namespace bfc::internal {

// Holds freed chunks until the work that may use them has finished, and says
// which requests may have them sooner. Guarded by its shard's lock.
//
// A method that throws std::bad_alloc changes nothing.
class PendingFrees {
 public:
  // Is given each chunk, detached, when it becomes safe, and whether several
  // streams used it. Must not throw.
  using Recycler = std::function<void(ChunkId, bool shared)>;

  PendingFrees(Arena& arena, Device& device, Recycler recycle);

  // These take a leaving chunk and its freed_at_count, and retire it.
  void HoldForFrontier(ChunkId id, uint64_t stamp);
  // Only `stream` may have it sooner.
  void HoldForStream(ChunkId id, uint64_t stamp, Stream stream);
  // Nobody may.
  void HoldShared(ChunkId id, uint64_t stamp, std::span<const Stream> streams);
  // Takes a detached chunk that was free for `stream` alone.
  void Adopt(ChunkId id, uint64_t stamp, Stream stream);
  // Then `count` calls of Adopt() cannot throw.
  void ReserveFor(Stream stream, size_t count);

  // Whether some shared chunk waits for a stream that has no event for it yet.
  bool WantsEvents() const;
  // Records an event on `stream`, which the caller knows to exist, if one is
  // wanted.
  void NoteAlive(Stream stream) noexcept;
  // The same for every stream.
  void NoteAllAlive() noexcept;

  // Recycles what was held for the frontier and stamped below it.
  void AdvanceFrontier(uint64_t frontier);
  // Recycles what the streams have finished with.
  void Poll() {
    if (!index_.empty()) PollQueues();
  }
  // Recycles what waits for streams, and was stamped up to `stamp`.
  void Reach(uint64_t stamp);
  bool WaitsForStreams() const;

  // The best pending chunk that `request` may take, or kNoChunk.
  ChunkId BestFit(const Request& request, Bytes size) const;
  bool MayTake(const Request& request, const ChunkRecord& chunk) const;
  std::vector<ChunkId> HeldForFrontier() const;

  PendingIndex& index() { return index_; }
  const PendingIndex& index() const { return index_; }

 private:
  static constexpr uint32_t kFrontierQueue = 0;
  static constexpr uint32_t kSharedQueue = 1;
  static constexpr uint32_t kFirstStreamQueue = 2;

  struct Mark {
    uint64_t stamp = 0;
    SharedEvent event;
  };

  // What waits for one stream. Stamps rise along `marks` and `shared`.
  struct PendingQueue {
    Stream stream{};
    uint64_t latest = 0;   // Of any chunk that has waited for the stream.
    uint64_t marked = 0;   // Up to here, events cover them.
    uint64_t reached = 0;  // Up to here, their work has finished.
    std::deque<Mark> marks;
    std::deque<ChunkId> shared;
  };

  std::optional<uint32_t> FindQueue(Stream stream) const;
  uint32_t QueueOf(Stream stream);
  PendingQueue& At(uint32_t queue) {
    return queues_[queue - kFirstStreamQueue];
  }

  void AddMark(PendingQueue& queue) noexcept;
  void Hold(ChunkId id, uint64_t stamp, uint32_t queue);
  ChunkId MergeWithinQueue(ChunkId id, uint32_t queue);
  void PollQueues();
  void Advance(uint32_t queue, uint64_t stamp);
  void RecycleUpTo(uint32_t queue, uint64_t stamp);
  void Recycle(ChunkId id);

  Arena& arena_;
  Device& device_;
  const Recycler recycle_;
  PendingIndex index_;
  std::deque<PendingQueue> queues_;  // From kFirstStreamQueue on.
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_STREAMS_PENDING_FREES_H_
