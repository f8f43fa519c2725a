#ifndef BFC_ALLOCATOR_THREADS_THREAD_STATE_H_
#define BFC_ALLOCATOR_THREADS_THREAD_STATE_H_

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "allocator/base/extent.h"
#include "allocator/base/op_name.h"

namespace bfc::internal {

// What all allocators keep about one thread. Other threads may read the atomic
// members at any time, so a state is never deleted: when its thread ends, it
// passes to the next new one.
struct alignas(128) ThreadState {
  static constexpr uint32_t kSlots = 256;

  static ThreadState& Current();

  // The BiasedLock that it has entered without the mutex.
  std::atomic<const void*> inside = nullptr;
  OpLabel label;
  uint32_t slot = 0;  // From 1, and shared only if the slots run out.
  std::atomic<uint32_t> serial = 0;  // Of the thread, from 1. 0 once it ends.
  std::atomic<bool> queued = false;  // Waiting for some BiasedLock's mutex.
  bool in_callback = false;

  // Its recent collisions with other threads' allocations.
  ThreadState* rival = nullptr;
  int collisions = 0;
  int64_t first_collision_ns = 0;
  // The shard that it last borrowed from, and how many times in a row.
  const void* lender = nullptr;
  int loans = 0;

  // The parts of its zeroed request that are zeros already, in any order.
  std::vector<Extent> known_zeros;

  // For the C ABI.
  int last_error = 0;
  std::string last_error_message;

 private:
  static ThreadState& Adopt();
  static void Abandon(void* state);
};

struct ThisThread {
  ThreadState* state = nullptr;  // Null until ThreadState::Current() is called.
  uint64_t slot =
      0;  // That of `state`, one load nearer; or 0 if there is none.
};

// Initial-exec, so that a shared library reads it without a call.
__attribute__((tls_model(
    "initial-exec"))) inline constinit thread_local ThisThread this_thread;

inline ThreadState& ThreadState::Current() {
  return this_thread.state != nullptr ? *this_thread.state : Adopt();
}

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_THREADS_THREAD_STATE_H_
