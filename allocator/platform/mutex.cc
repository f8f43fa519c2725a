#include "allocator/platform/mutex.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

namespace bfc::internal {

void Mutex::Wait() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  if (SpinUntil([this]()
                    ABSL_NO_THREAD_SAFETY_ANALYSIS { return TryLock(); })) {
    return;
  }
  while (word_.exchange(kAwaited, std::memory_order_acquire) != kFree) {
    syscall(SYS_futex, &word_, FUTEX_WAIT_PRIVATE, kAwaited, nullptr, nullptr,
            0);
  }
}

void Mutex::Wake() {
  syscall(SYS_futex, &word_, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
}

}  // namespace bfc::internal
