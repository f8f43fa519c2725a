#ifndef BFC_ALLOCATOR_ENGINE_HOOKS_H_
#define BFC_ALLOCATOR_ENGINE_HOOKS_H_

#include <cstddef>
#include <functional>
#include <memory>

#include "allocator/backing/backing.h"
#include "allocator/state/state.h"

namespace bfc {

// The parts of a configuration that cannot be written as text. The callbacks
// run with no lock held, so they may call the allocator.
struct Hooks {
  // Replaces Options::backing.
  std::unique_ptr<Backing> backing;
  // Called when `bytes` do not fit. Return true after freeing something, and
  // the request is tried again.
  std::function<bool(size_t bytes)> on_pressure;
  // Called with the state at which a request finally failed.
  std::function<void(const State&)> on_failure;
  // The same, but only once, so later failures need not copy the state.
  std::function<void(const State&)> on_first_failure;
};

}  // namespace bfc

#endif  // BFC_ALLOCATOR_ENGINE_HOOKS_H_
