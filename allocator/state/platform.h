#ifndef BFC_ALLOCATOR_STATE_PLATFORM_H_
#define BFC_ALLOCATOR_STATE_PLATFORM_H_

#include "allocator/state/circumstances.h"
#include "allocator/state/state.h"

namespace bfc {

// Whose memory the pool holds. A GPU job has pools of host memory too, which
// only their names tell apart.
Platform PlatformOf(const State& state);

constexpr bool IsHost(Platform platform) {
  return platform == Platform::kHost || platform == Platform::kPinnedHost;
}

}  // namespace bfc

#endif  // BFC_ALLOCATOR_STATE_PLATFORM_H_
