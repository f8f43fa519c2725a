#include "allocator/threads/biased_lock.h"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "allocator/platform/barrier.h"
#include "allocator/platform/mutex.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

bool BiasedLock::Lock(ThreadState& self) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  bool collided = LockMutex(self);
  if (ThreadOf(owner_.load(std::memory_order_relaxed)) == &self)
    return collided;
  const bool first = last_user_ == nullptr;
  if (std::exchange(last_user_, &self) != &self)
    streak_ = first ? kStreakToOwn : 0;
  if (owner_.load(std::memory_order_relaxed) != kNobody) {
    const Owner owner = owner_.exchange(kNobody);
    collided |= AwaitExit(owner);
    const bool long_turn =
        owner == Trusted(*ThreadOf(owner)) || entries_ >= kLongTurn;
    if (long_turn && !collided) streak_ = kStreakToOwn;
  }
  if (owner_allowed_ && ++streak_ >= kStreakToOwn) {
    streak_ = 0;
    entries_ = 0;
    TrustAfter(kEntriesToTrust);
    owner_.store(first && CanFenceAllCores() ? Trusted(self) : Fenced(self),
                 std::memory_order_release);
  }
  return collided;
}

void BiasedLock::LockBriefly(ThreadState& self) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  LockMutex(self);
  visited_.store(true, std::memory_order_relaxed);
  const ThreadState* const thread =
      ThreadOf(owner_.load(std::memory_order_relaxed));
  if (thread == nullptr || thread == &self) return;
  suspended_owner_ = owner_.exchange(kNobody);
  const bool busy = AwaitExit(suspended_owner_);
  // An idle owner does not stay trusted, or every look would cost a barrier.
  if (suspended_owner_ == Trusted(*thread) && (!busy || !CanFenceAllCores())) {
    suspended_owner_ = Fenced(*thread);
    entries_ = kLongTurn;
    TrustAfter(kEntriesToTrustAfterVisit);
  }
}

void BiasedLock::Unlock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  visited_.store(false, std::memory_order_relaxed);
  if (suspended_owner_ != kNobody) {
    owner_.store(std::exchange(suspended_owner_, kNobody),
                 std::memory_order_release);
  }
  mutex_.Unlock();
}

void BiasedLock::TrustAfter(uint64_t entries) {
  entries_to_trust_ = CanFenceAllCores() ? entries : UINT64_MAX;
}

void BiasedLock::AllowOwner(bool allowed) {
  owner_allowed_ = allowed;
  if (!allowed) ForgetOwner();
}

void BiasedLock::ForgetOwner() {
  owner_.store(kNobody, std::memory_order_relaxed);
  suspended_owner_ = kNobody;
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

// Waits until an owner that has been cleared is out. Returns whether it was
// busy.
bool BiasedLock::AwaitExit(Owner cleared) const {
  const ThreadState& owner = *ThreadOf(cleared);
  // An owner that is queued or gone has passed a barrier of its own, and a busy
  // one queues within nanoseconds.
  if (!SpinUntil([&] { return owner.queued || owner.serial == 0; }) &&
      cleared == Trusted(owner)) {
    FenceAllCores();
  }
  const auto outside = [&] { return owner.inside != this; };
  const bool busy = !outside() || owner.queued;
  if (!SpinUntil(outside)) {
    // It was preempted inside, and will wake nobody when it leaves.
    while (!outside())
      std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  return busy;
}

}  // namespace bfc::internal
