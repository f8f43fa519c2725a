#include "allocator/state/platform.h"

#include <string>

#include "absl/strings/match.h"
#include "allocator/state/circumstances.h"
#include "allocator/state/state.h"

namespace bfc {

Platform PlatformOf(const State& state) {
  const std::string name = state.allocator_name.value_or("");
  if (absl::StrContainsIgnoreCase(name, "host") ||
      absl::StrContainsIgnoreCase(name, "pinned")) {
    return state.framework == Framework::kBfc ? Platform::kHost
                                              : Platform::kPinnedHost;
  }
  return absl::StrContainsIgnoreCase(name, "cpu")
             ? Platform::kHost
             : state.circumstances.platform;
}

}  // namespace bfc
