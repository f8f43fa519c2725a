#ifndef BFC_ALLOCATOR_ENGINE_PENDING_FREES_H_
#define BFC_ALLOCATOR_ENGINE_PENDING_FREES_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "allocator/allocation.h"
#include "allocator/backing/backing.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/pending_index.h"

namespace bfc::internal {

// Holds freed chunks until the work that may use them has finished, and says
// which requests may have them sooner. Guarded by its shard's lock.
class PendingFrees {
 public:
  // `recycle` is given each chunk, detached, when it becomes safe.
  PendingFrees(Arena& arena, StreamEvents* events,
               std::function<void(ChunkId)> recycle);
  ~PendingFrees();

  // These take a detached chunk, and its freed_at_count.
  void HoldForFrontier(ChunkId id, uint64_t stamp);
  void HoldForStreams(ChunkId id, uint64_t stamp,
                      std::span<const Stream> streams);

  // Recycles what was held for the frontier and stamped below it.
  void AdvanceFrontier(uint64_t frontier);
  // Recycle what the streams have finished with: now, or after waiting.
  void Poll();
  void Drain();

  // The best pending chunk that `request` may take, or kNoChunk.
  ChunkId BestFit(const Request& request, uint64_t size) const;
  bool MayTake(const Request& request, const ChunkRecord& chunk) const;
  std::vector<ChunkId> HeldForFrontier() const;

  PendingIndex& index() { return index_; }
  const PendingIndex& index() const { return index_; }

 private:
  static constexpr uint32_t kFrontierLane = 0;
  // For chunks that several streams use, which none may reuse early.
  static constexpr uint32_t kSharedLane = 1;
  static constexpr uint32_t kFirstStreamLane = 2;

  // A point in a stream's work. Once it is passed, so is the stream's safe
  // frontier past `stamp`.
  struct Mark {
    std::optional<StreamEvents::Event> event;  // Empty if recording failed.
    uint64_t stamp = 0;
    ChunkId shared = kNoChunk;
  };
  struct Lane {
    Stream stream{};
    std::deque<Mark> marks;
  };

  std::optional<uint32_t> FindLane(Stream stream) const;
  uint32_t LaneOf(Stream stream);
  void Hold(ChunkId id, uint64_t stamp, uint32_t lane);
  ChunkId MergeWithinLane(ChunkId id, uint32_t lane);
  void Advance(bool wait);
  bool Reached(Stream stream, const Mark& mark, bool wait);
  void RecycleUpTo(uint32_t lane, uint64_t stamp);
  void Recycle(ChunkId id);

  Arena& arena_;
  StreamEvents* const events_;
  const std::function<void(ChunkId)> recycle_;
  PendingIndex index_;
  std::vector<Lane> lanes_;  // From kFirstStreamLane on.
  absl::flat_hash_map<ChunkId, size_t> marks_awaited_;  // By shared chunks.
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_PENDING_FREES_H_
