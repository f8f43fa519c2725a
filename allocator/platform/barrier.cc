#include "allocator/platform/barrier.h"

#include <linux/membarrier.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "allocator/platform/system.h"

namespace bfc::internal {
namespace {

enum class Support { kUnknown, kYes, kNo };

// Not a function's static, whose lock a forked child could inherit held.
constinit std::atomic<Support> support = Support::kUnknown;

}  // namespace

bool CanFenceAllCores() {
  if (Support known = support; known == Support::kUnknown) {
    const int error =
        System::Get().Barrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    support.compare_exchange_strong(known,
                                    error == 0 ? Support::kYes : Support::kNo);
  }
  return support == Support::kYes;
}

void FenceAllCores() {
  if (System::Get().Barrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0) return;
  // Forbidden since registering, as by a new seccomp filter. No core keeps a
  // store to itself for this long.
  support = Support::kNo;
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace bfc::internal
