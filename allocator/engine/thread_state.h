#ifndef BFC_ALLOCATOR_ENGINE_THREAD_STATE_H_
#define BFC_ALLOCATOR_ENGINE_THREAD_STATE_H_

#include <atomic>
#include <cstdint>
#include <string>

#include "allocator/core/chunk_label.h"

namespace bfc::internal {

// What all allocators keep about one thread. Other threads may read the atomic
// members at any time, so a state is never deleted: when its thread ends, it
// passes to the next new one.
struct alignas(128) ThreadState {
  static constexpr uint32_t kSlots = 256;

  static ThreadState& Current();

  // The BiasedLock that it has entered without the mutex.
  std::atomic<const void*> inside = nullptr;
  ChunkLabel label;
  uint32_t slot = 0;  // Below kSlots; shared only if there are more threads.
  std::atomic<bool> queued = false;  // Waiting for some BiasedLock's mutex.
  std::atomic<bool> alive = true;
  bool in_callback = false;

  // Its recent collisions with other threads' allocations.
  ThreadState* rival = nullptr;
  int collisions = 0;
  int64_t first_collision_ns = 0;

  // For the C ABI.
  int last_error = 0;
  std::string last_error_message;

 private:
  static ThreadState& Adopt();
  static void Abandon(void* state);
};

class Shard;

// The thread's state, and its shard in the allocator that it called last.
struct ThreadCache {
  uint64_t engine_id = 0;  // Never reused, so a stale cache never matches.
  ThreadState* self = nullptr;
  Shard* shard = nullptr;
};

// Initial-exec, so that a shared library reads it without a call.
__attribute__((tls_model(
    "initial-exec"))) inline constinit thread_local ThreadCache thread_cache;

inline ThreadState& ThreadState::Current() {
  return thread_cache.self != nullptr ? *thread_cache.self : Adopt();
}

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_THREAD_STATE_H_
