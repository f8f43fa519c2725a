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

  // This thread's state; null before its first call to Current().
  static ThreadState* IfAny() { return current_; }
  static ThreadState& Current() {
    return current_ != nullptr ? *current_ : Adopt();
  }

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

  // Initial-exec, so that a shared library reads it without a call.
  __attribute__((tls_model(
      "initial-exec"))) static inline constinit thread_local ThreadState*
      current_ = nullptr;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_THREAD_STATE_H_
