#ifndef BFC_ALLOCATOR_PLATFORM_MUTEX_H_
#define BFC_ALLOCATOR_PLATFORM_MUTEX_H_

#include <atomic>
#include <cstdint>

#include "absl/base/thread_annotations.h"

namespace bfc::internal {

// About a microsecond.
inline constexpr int kShortSpin = 48;

template <typename Done>
bool SpinUntil(Done done, int turns = kShortSpin) {
  for (int turn = 0; turn < turns; ++turn) {
    if (done()) return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }
  return false;
}

// One word and no list of waiters, so unlike absl::Mutex it can be held across
// a fork; unlike std::mutex, the compiler checks its use.
class ABSL_LOCKABLE Mutex {
 public:
  bool TryLock() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) {
    uint32_t free = kFree;
    return word_.load(std::memory_order_relaxed) == kFree &&
           word_.compare_exchange_strong(free, kHeld,
                                         std::memory_order_acquire);
  }
  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if (!TryLock()) Wait();
  }
  void Unlock() ABSL_UNLOCK_FUNCTION() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if (word_.exchange(kFree, std::memory_order_release) == kAwaited) Wake();
  }
  // By any thread.
  bool IsHeld() const { return word_.load(std::memory_order_relaxed) != kFree; }

 private:
  static constexpr uint32_t kFree = 0;
  static constexpr uint32_t kHeld = 1;
  static constexpr uint32_t kAwaited = 2;

  void Wait();
  void Wake();

  std::atomic<uint32_t> word_ = kFree;
};

class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex)
      : mutex_(mutex) {
    mutex.Lock();
  }
  ~MutexLock() ABSL_UNLOCK_FUNCTION() { mutex_.Unlock(); }
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;

 private:
  Mutex& mutex_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_PLATFORM_MUTEX_H_
