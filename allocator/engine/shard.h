#ifndef BFC_ALLOCATOR_ENGINE_SHARD_H_
#define BFC_ALLOCATOR_ENGINE_SHARD_H_

#include <atomic>
#include <chrono>
#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "allocator/base/shared_field.h"
#include "allocator/base/units.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/shared_state.h"
#include "allocator/threads/biased_lock.h"
#include "allocator/threads/remote_frees.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

inline int64_t NowNs() {
  return std::chrono::nanoseconds(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

// A heap, and the ways that threads reach it.
struct alignas(128) Shard {
  Shard(SharedState& shared, uint32_t index, Bytes first_range)
      : heap(shared, remote_frees, hints, index, first_range) {}

  // For the holder of every shard's lock.
  Heap& locked_heap() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    lock.AssertHeld();
    return heap;
  }
  // Rises with each allocation and free. Any thread may ask.
  uint64_t actions() const ABSL_NO_THREAD_SAFETY_ANALYSIS {
    return Peek(heap.arena.usage().actions);
  }

  RemoteFrees remote_frees;
  HeapHints hints;

  // The thread that last took the lock to allocate.
  alignas(64) std::atomic<ThreadState*> resident = nullptr;
  // The count of actions at which it was last found idle, and when that was
  // first so.
  std::atomic<uint64_t> idle_actions = 0;
  std::atomic<int64_t> idle_since_ns = 0;
  // The same for a stream's shard, by the count of all shards' actions.
  std::atomic<uint64_t> idle_since_action = UINT64_MAX;

  alignas(64) BiasedLock lock;
  Heap heap ABSL_GUARDED_BY(lock);
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_SHARD_H_
