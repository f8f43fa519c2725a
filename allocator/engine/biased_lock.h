#ifndef BFC_ALLOCATOR_ENGINE_BIASED_LOCK_H_
#define BFC_ALLOCATOR_ENGINE_BIASED_LOCK_H_

#include <atomic>
#include <cstdint>

#include "allocator/engine/thread_state.h"

namespace bfc::internal {

// A mutex that its usual user, the owner, enters with plain loads and stores.
//
// The owner announces itself, then checks that it is still the owner. Any other
// thread takes the mutex, clears the owner, and has the kernel run a memory
// barrier on every core; after that, one of the two sees the other. A thread
// that then locks many times in a row becomes the owner. Where the kernel has
// no such barrier there is never an owner. Waiting threads sleep after a few
// microseconds.
class BiasedLock {
 public:
  // Succeeds only for the owner, who must then call Leave().
  bool TryEnter(ThreadState& self) const {
    self.inside.store(this, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (owner_.load(std::memory_order_seq_cst) == &self) [[likely]]
      return true;
    Leave(self);
    return false;
  }
  static void Leave(ThreadState& self) {
    self.inside.store(nullptr, std::memory_order_release);
  }

  // For allocating and freeing. Returns whether another thread was in the way.
  bool Lock(ThreadState& self);
  // For a look at the whole allocator: a busy owner stays the owner.
  void LockBriefly(ThreadState& self);
  void Unlock();

  // These require the lock.
  void AllowOwner(bool allowed);
  void ForgetOwner();

 private:
  bool LockMutex(ThreadState& self);
  bool Evict(ThreadState& owner);

  std::atomic<ThreadState*> owner_ = nullptr;
  std::atomic<uint32_t> mutex_ = 0;    // 0 free, 1 held, 2 held with sleepers.
  std::atomic<bool> visited_ = false;  // Held by LockBriefly().

  bool owner_allowed_ = false;
  ThreadState* suspended_owner_ = nullptr;
  ThreadState* last_user_ = nullptr;
  uint32_t streak_ = 0;
};

// Unlocks at the end of the scope a lock that is already held.
class Unlocker {
 public:
  explicit Unlocker(BiasedLock& lock) : lock_(lock) {}
  ~Unlocker() { lock_.Unlock(); }
  Unlocker(const Unlocker&) = delete;
  Unlocker& operator=(const Unlocker&) = delete;

 private:
  BiasedLock& lock_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_BIASED_LOCK_H_
