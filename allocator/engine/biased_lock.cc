#include "allocator/engine/biased_lock.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

#include "allocator/engine/thread_state.h"

namespace bfc::internal {
namespace {

// Enough turns to pay for the barrier that will one day evict the owner.
constexpr uint32_t kStreakToOwn = 512;

bool CanFenceAllCores() {
  static const bool registered =
      syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0,
              0) == 0;
  return registered;
}

void FenceAllCores() {
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0) {
    return;
  }
  // Forbidden since registering, as by a new seccomp filter. No core keeps a
  // store to itself for this long.
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

// About a microsecond, and about as long as it takes to sleep and be woken.
constexpr int kShortSpin = 48;
constexpr int kLongSpin = 512;

template <typename Done>
bool SpinUntil(Done done, int turns = kShortSpin) {
  for (int turn = 0; turn < turns; ++turn) {
    if (done()) return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  return false;
}

}  // namespace

bool BiasedLock::Lock(ThreadState& self) {
  bool collided = LockMutex(self);
  ThreadState* owner = owner_.load(std::memory_order_relaxed);
  if (owner == &self) return collided;
  if (owner != nullptr) collided |= Evict(*owner);

  if (last_user_ != &self) {
    streak_ = last_user_ == nullptr ? kStreakToOwn : 0;
    last_user_ = &self;
  }
  if (owner_allowed_ && ++streak_ >= kStreakToOwn) {
    owner_.store(&self, std::memory_order_release);
    streak_ = 0;
  }
  return collided;
}

void BiasedLock::LockBriefly(ThreadState& self) {
  LockMutex(self);
  visited_.store(true, std::memory_order_relaxed);
  ThreadState* owner = owner_.load(std::memory_order_relaxed);
  // An idle owner is not restored, or every look would cost a barrier.
  if (owner != nullptr && owner != &self && Evict(*owner)) {
    suspended_owner_ = owner;
  }
}

void BiasedLock::Unlock() {
  visited_.store(false, std::memory_order_relaxed);
  if (suspended_owner_ != nullptr) {
    owner_.store(suspended_owner_, std::memory_order_release);
    suspended_owner_ = nullptr;
  }
  if (mutex_.exchange(0, std::memory_order_release) == 2) {
    syscall(SYS_futex, &mutex_, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
  }
}

void BiasedLock::AllowOwner(bool allowed) {
  owner_allowed_ = allowed && CanFenceAllCores();
  if (!owner_allowed_) ForgetOwner();
}

void BiasedLock::ForgetOwner() {
  owner_.store(nullptr, std::memory_order_relaxed);
  suspended_owner_ = nullptr;
}

// Returns whether it had to wait.
bool BiasedLock::LockMutex(ThreadState& self) {
  const auto try_lock = [this] {
    uint32_t free = 0;
    return mutex_.load(std::memory_order_relaxed) == 0 &&
           mutex_.compare_exchange_strong(free, 1, std::memory_order_acquire);
  };
  if (try_lock()) return false;
  self.queued = true;
  // A visitor is soon gone for good. Behind a rival, sleeping lets it work on
  // with the shard in its cache.
  const auto visited = [this] {
    return visited_.load(std::memory_order_relaxed);
  };
  if (!SpinUntil(try_lock) && !(visited() && SpinUntil(try_lock, kLongSpin))) {
    while (mutex_.exchange(2, std::memory_order_acquire) != 0) {
      syscall(SYS_futex, &mutex_, FUTEX_WAIT_PRIVATE, 2, nullptr, nullptr, 0);
    }
  }
  self.queued = false;
  return true;
}

// Waits until `owner` is out, and stays out. Returns whether it was busy.
bool BiasedLock::Evict(ThreadState& owner) {
  owner_ = nullptr;
  // An owner that is queued or gone has passed a barrier of its own, and a busy
  // one queues within nanoseconds.
  if (!SpinUntil([&] { return owner.queued || !owner.alive; })) FenceAllCores();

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
