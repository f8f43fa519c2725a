#ifndef BFC_ALLOCATOR_THREADS_BIASED_LOCK_H_
#define BFC_ALLOCATOR_THREADS_BIASED_LOCK_H_

#include <atomic>
#include <cassert>
#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "allocator/platform/mutex.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

// A mutex that its usual user, the owner, enters with plain loads and stores.
//
// The owner announces itself, then checks that it is still the owner. Any other
// thread takes the mutex, clears the owner, and has the kernel run a memory
// barrier on every core; after that, one of the two sees the other. A thread
// that then locks many times in a row becomes the owner. Where the kernel has
// no such barrier there is never an owner. Waiting threads sleep after a few
// microseconds.
class ABSL_LOCKABLE BiasedLock {
 public:
  // Enough turns to pay for the barrier that will one day evict the owner.
  static constexpr uint32_t kStreakToOwn = 128;

  // Succeeds only for the owner, who must then call Leave().
  bool TryEnter(ThreadState& self) const ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) {
    self.inside.store(this, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (owner_.load(std::memory_order_seq_cst) == &self) [[likely]]
      return true;
    self.inside.store(nullptr, std::memory_order_release);
    return false;
  }
  void Leave(ThreadState& self) const
      ABSL_UNLOCK_FUNCTION() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    assert(self.inside == this);
    self.inside.store(nullptr, std::memory_order_release);
  }

  // For allocating and freeing. Returns whether another thread was in the way.
  bool Lock(ThreadState& self) ABSL_EXCLUSIVE_LOCK_FUNCTION();
  // For a visit: a busy owner stays the owner.
  void LockBriefly(ThreadState& self) ABSL_EXCLUSIVE_LOCK_FUNCTION();
  void Unlock() ABSL_UNLOCK_FUNCTION();
  // Where the compiler cannot follow: for one lock of a set that is held whole.
  void AssertHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {
    assert(mutex_.IsHeld());
  }

  // Whether some thread is inside just now. It may have been preempted there.
  bool IsInUse() const {
    const ThreadState* const owner = owner_;
    return mutex_.IsHeld() || (owner != nullptr && owner->inside == this);
  }

  void AllowOwner(bool allowed) ABSL_EXCLUSIVE_LOCKS_REQUIRED(this);
  void ForgetOwner() ABSL_EXCLUSIVE_LOCKS_REQUIRED(this);

 private:
  bool LockMutex(ThreadState& self);
  bool Evict(ThreadState& owner);

  std::atomic<ThreadState*> owner_ = nullptr;
  Mutex mutex_;
  std::atomic<bool> visited_ = false;  // Held by LockBriefly().

  bool owner_allowed_ = false;
  ThreadState* suspended_owner_ = nullptr;
  ThreadState* last_user_ = nullptr;
  uint32_t streak_ = 0;
};

// Holds a BiasedLock's mutex while it lives.
class ABSL_SCOPED_LOCKABLE BiasedLocker {
 public:
  enum Briefly { kBriefly };

  BiasedLocker(BiasedLock& lock, ThreadState& self)
      ABSL_EXCLUSIVE_LOCK_FUNCTION(lock)
      : lock_(lock) {
    collided_ = lock.Lock(self);
  }
  BiasedLocker(BiasedLock& lock, ThreadState& self, Briefly)
      ABSL_EXCLUSIVE_LOCK_FUNCTION(lock)
      : lock_(lock) {
    lock.LockBriefly(self);
  }
  ~BiasedLocker() ABSL_UNLOCK_FUNCTION() { lock_.Unlock(); }
  BiasedLocker(const BiasedLocker&) = delete;
  BiasedLocker& operator=(const BiasedLocker&) = delete;

  bool collided() const { return collided_; }

 private:
  BiasedLock& lock_;
  bool collided_ = false;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_THREADS_BIASED_LOCK_H_
