#ifndef BFC_ALLOCATOR_THREADS_REMOTE_FREES_H_
#define BFC_ALLOCATOR_THREADS_REMOTE_FREES_H_

#include <atomic>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "allocator/base/shared_field.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/live_table.h"
#include "allocator/platform/mutex.h"

namespace bfc::internal {

// Where other threads leave the buffers that they free, so that a shard's owner
// keeps its lock. A buffer is checked and marked at once, so a second free of
// it fails as it would anywhere.
class alignas(64) RemoteFrees {
 public:
  // For any thread. Returns the bytes that the buffer was requested with; or
  // none, changing nothing, if this is closed or finds no live buffer.
  Bytes TryPost(Address address, std::optional<Stream> stream);
  // No buffer is posted while this is held: hold it to copy the tables.
  Mutex& mutex() ABSL_LOCK_RETURNED(mutex_) { return mutex_; }

  // The rest is for the holder of the shard's lock.
  //
  // If `streams_matter`, a free that names another stream than `own` is
  // refused.
  void Open(Arena& arena, std::optional<Stream> own, bool streams_matter);
  // What has been posted is still to be drained.
  void Close();
  bool is_open() const { return open_; }
  // Arena::Reserve(), which moves the tables that other threads search.
  void Reserve(Arena& arena, int more_records);

  bool any_posted() const {
    return any_posted_.load(std::memory_order_acquire);
  }
  // Gives each chunk that has been posted to `free`.
  template <typename Free>
  void Drain(const Arena& arena, Free free) {
    Collect();
    // The records are in the cache of the core that marked them.
    constexpr size_t kAhead = 8;
    for (size_t index = 0; index < collected_.size(); ++index) {
      if (index + kAhead < collected_.size()) {
        __builtin_prefetch(&arena[collected_[index + kAhead]], /*rw=*/1);
      }
      free(collected_[index]);
    }
    collected_.clear();
  }
  // Whether it has been opened or drained since it was last asked.
  bool TakeWasUsed() { return std::exchange(was_used_, false); }
  void Shrink() { collected_ = std::vector<ChunkId>(); }

  // Changes a live chunk's state, unless another thread is freeing it.
  [[gnu::always_inline]] bool Claim(ChunkRecord& chunk,
                                    ChunkState state) const {
    if (open_) return Change(chunk.shared_state, ChunkState::kLive, state);
    if (chunk.state() != ChunkState::kLive) return false;
    chunk.set_state(state);
    return true;
  }

 private:
  void Collect();

  Mutex mutex_;
  std::optional<LiveTable::View> view_ ABSL_GUARDED_BY(mutex_);
  std::optional<Stream> own_ ABSL_GUARDED_BY(mutex_);
  bool streams_matter_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<ChunkId> posted_ ABSL_GUARDED_BY(mutex_);
  alignas(64) std::atomic<bool> any_posted_ = false;
  bool open_ = false;
  bool was_used_ = false;
  std::vector<ChunkId> collected_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_THREADS_REMOTE_FREES_H_
