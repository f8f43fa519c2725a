#ifndef BFC_ALLOCATOR_ENGINE_STREAM_SAFETY_H_
#define BFC_ALLOCATOR_ENGINE_STREAM_SAFETY_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/engine/shared_state.h"
#include "allocator/growth/grower.h"
#include "allocator/streams/pending_frees.h"
#include "allocator/streams/stream_users.h"

namespace bfc::internal {

// Whom one heap serves, and which of its free chunks the device may still be
// using: those whose action count has reached Grower::safe_below. A wait for
// the whole device, a fence, moves that on. Guarded by its shard's lock.
class StreamSafety {
 public:
  // How far the heap had come at some moment.
  struct Counts {
    ShardKey key;
    bool pool_released = false;
    uint64_t actions = 0;
    uint64_t frees = 0;
    uint64_t plain_frees = 0;
    uint64_t timing_count = 0;
  };

  StreamSafety(SharedState& shared, Arena& arena, Grower& grower,
               PendingFrees& pending)
      : shared_(shared), arena_(arena), grower_(grower), pending_(pending) {}

  const ShardKey& key() const { return key_; }
  // Requires that there is no buffer, and that the memory is safe for `key`.
  void Reassign(const ShardKey& key);
  // The private pool's free memory may now go to others, after a fence.
  void ReleasePool();
  bool pool_released() const { return pool_released_; }

  // The two steps from one stream's shard to one that serves all streams, each
  // through its pending chunks. Only the first, which leaves the shard working,
  // can throw. The second requires a record for each region.
  std::vector<ChunkId> PrepareToShare();
  void Share(const std::vector<ChunkId>& unsafe);

  // Whether a buffer of this stream is safe for the key once it is freed.
  bool IsOwn(std::optional<Stream> stream) const {
    return stream == key_.stream || !shared_.device.has_streams();
  }
  // The action count from which free chunks are not safe for `stream`.
  uint64_t SafeBelowFor(std::optional<Stream> stream) const;
  // That from which they are shown as pending.
  uint64_t PendingFrom() const;
  // While a thread waits for the device, a chunk that is freed must not merge
  // with the holes that the wait is for: they would be unsafe again.
  bool MustPark(const ChunkRecord& chunk) const {
    return shared_.waiters > 0 && key_.pool == Pool::kCommon &&
           chunk.action_count >= grower_.safe_below;
  }

  // Whether the device may be using memory that has been freed here.
  bool IsUnfenced() const;
  Counts counts() const;
  // The device has finished all work queued before `counts` were read.
  void Fenced(const Counts& counts);

  // The stream of a live buffer's allocation.
  std::optional<Stream> StreamOf(Address address) const;
  bool IsShared(Address address) const;

  StreamUsers users;
  uint64_t frees_on_streams = 0;  // Of the buffers in `users`.

 private:
  uint64_t plain_frees() const { return arena_.frees() - frees_on_streams; }

  SharedState& shared_;
  Arena& arena_;
  Grower& grower_;
  PendingFrees& pending_;
  ShardKey key_;
  bool pool_released_ = false;
  uint64_t fenced_frees_ = 0;
  uint64_t fenced_plain_frees_ = 0;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_STREAM_SAFETY_H_
