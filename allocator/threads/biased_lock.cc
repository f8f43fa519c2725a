#include "allocator/threads/biased_lock.h"

#include <atomic>
#include <chrono>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "allocator/platform/barrier.h"
#include "allocator/platform/mutex.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

bool BiasedLock::Lock(ThreadState& self) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  bool collided = LockMutex(self);
  ThreadState* owner = owner_.load(std::memory_order_relaxed);
  if (owner == &self) return collided;
  if (owner != nullptr) collided |= Evict(*owner);

  if (last_user_ != &self) {
    streak_ = last_user_ == nullptr ? kStreakToOwn : 0;
    last_user_ = &self;
  }
  if (owner_allowed_ && ++streak_ >= kStreakToOwn) {
    if (CanFenceAllCores()) owner_.store(&self, std::memory_order_release);
    streak_ = 0;
  }
  return collided;
}

void BiasedLock::LockBriefly(ThreadState& self) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  LockMutex(self);
  visited_.store(true, std::memory_order_relaxed);
  ThreadState* owner = owner_.load(std::memory_order_relaxed);
  // An idle owner is not restored, or every look would cost a barrier.
  if (owner != nullptr && owner != &self && Evict(*owner) &&
      CanFenceAllCores()) {
    suspended_owner_ = owner;
  }
}

void BiasedLock::Unlock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  visited_.store(false, std::memory_order_relaxed);
  if (suspended_owner_ != nullptr) {
    owner_.store(suspended_owner_, std::memory_order_release);
    suspended_owner_ = nullptr;
  }
  mutex_.Unlock();
}

void BiasedLock::AllowOwner(bool allowed) {
  owner_allowed_ = allowed;
  if (!allowed) ForgetOwner();
}

void BiasedLock::ForgetOwner() {
  owner_.store(nullptr, std::memory_order_relaxed);
  suspended_owner_ = nullptr;
}

// Returns whether it had to wait.
bool BiasedLock::LockMutex(ThreadState& self) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  // About as long as it takes to sleep and be woken.
  constexpr int kLongSpin = 512;
  const auto try_lock = [this]() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    return mutex_.TryLock();
  };
  if (try_lock()) return false;
  self.queued = true;
  // A visitor is soon gone for good. Behind a rival, sleeping lets it work on
  // with the shard in its cache.
  if (!visited_.load(std::memory_order_relaxed) ||
      !SpinUntil(try_lock, kLongSpin)) {
    mutex_.Lock();
  }
  self.queued = false;
  return true;
}

// Waits until `owner` is out, and stays out. Returns whether it was busy.
bool BiasedLock::Evict(ThreadState& owner) {
  owner_ = nullptr;
  // An owner that is queued or gone has passed a barrier of its own, and a busy
  // one queues within nanoseconds.
  if (!SpinUntil([&] { return owner.queued || owner.serial == 0; })) {
    FenceAllCores();
  }

  const auto outside = [&] {
    return owner.inside.load(std::memory_order_acquire) != this;
  };
  const bool busy = !outside() || owner.queued;
  if (!SpinUntil(outside)) {
    // It was preempted inside, and will wake nobody when it leaves.
    while (!outside())
      std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  return busy;
}

}  // namespace bfc::internal
