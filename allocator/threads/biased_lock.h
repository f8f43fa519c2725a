#ifndef BFC_ALLOCATOR_THREADS_BIASED_LOCK_H_
#define BFC_ALLOCATOR_THREADS_BIASED_LOCK_H_

#include <atomic>
#include <cassert>
#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "allocator/platform/mutex.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

// A mutex that its usual user, the owner, enters without taking it.
//
// The owner announces itself, then checks that it is still the owner. Any other
// thread takes the mutex, clears the owner, and then looks for the
// announcement. For one to see the other, each needs a barrier between its two
// steps:
// - A fenced owner runs its own, so threads that take turns need no system
// call.
// - A trusted owner runs none, and whoever evicts it has the kernel run one on
//   every core. The first user is trusted, and so is one that is long left
//   alone.
//
// Waiting threads sleep after a few microseconds.
class ABSL_LOCKABLE BiasedLock {
 public:
  // Where threads collide, or their turns are short, one that locks so many
  // times in a row becomes the owner.
  static constexpr uint32_t kStreakToOwn = 128;
  // After an owner's turn of so many entries, the next user owns it at once.
  static constexpr uint64_t kLongTurn = 32;
  // Enough entries to pay for the kernel's barrier, even in a sandbox, where it
  // takes 8 ms. A visitor is less likely to come back than another user.
  static constexpr uint64_t kEntriesToTrust = 1 << 20;
  static constexpr uint64_t kEntriesToTrustAfterVisit = 1 << 14;

  // Succeeds only for the owner, who must then call Leave(). Until then it must
  // run none of a user's code, which might enter another lock.
  [[gnu::always_inline]] bool TryEnter(ThreadState& self)
      ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) {
    self.inside.store(this, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    Owner owner = owner_;
    if (owner == Trusted(self)) [[likely]]
      return true;
    if (owner == Fenced(self)) {
      self.inside = this;  // With a barrier.
      if (owner_ == owner) {
        if (++entries_ == entries_to_trust_)
          owner_.compare_exchange_strong(owner, Trusted(self));
        return true;
      }
    }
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
  // For a visit: the owner stays the owner.
  void LockBriefly(ThreadState& self) ABSL_EXCLUSIVE_LOCK_FUNCTION();
  void Unlock() ABSL_UNLOCK_FUNCTION();

  // Where the compiler cannot follow: for one lock of a set that is held whole.
  void AssertHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {
    assert(mutex_.IsHeld());
  }

  // Whether some thread is inside just now. It may have been preempted there.
  bool IsInUse() const {
    const ThreadState* const owner = ThreadOf(owner_);
    return mutex_.IsHeld() || (owner != nullptr && owner->inside == this);
  }

  void AllowOwner(bool allowed) ABSL_EXCLUSIVE_LOCKS_REQUIRED(this);
  void ForgetOwner() ABSL_EXCLUSIVE_LOCKS_REQUIRED(this);

 private:
  // The address of its thread's state, plus 1 if it is fenced.
  using Owner = uintptr_t;
  static constexpr Owner kNobody = 0;
  static Owner Trusted(const ThreadState& thread) {
    return reinterpret_cast<Owner>(&thread);
  }
  static Owner Fenced(const ThreadState& thread) { return Trusted(thread) + 1; }
  static ThreadState* ThreadOf(Owner owner) {
    return reinterpret_cast<ThreadState*>(owner & ~Owner{1});
  }

  bool LockMutex(ThreadState& self);
  bool AwaitExit(Owner cleared) const;
  void TrustAfter(uint64_t entries);

  std::atomic<Owner> owner_ = kNobody;
  uint64_t entries_ = 0;  // By the owner, while it was fenced.
  uint64_t entries_to_trust_ = 0;
  Mutex mutex_;
  std::atomic<bool> visited_ = false;  // Held by LockBriefly().
  bool owner_allowed_ = false;
  Owner suspended_owner_ = kNobody;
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
