#include "allocator/threads/thread_state.h"

#include <algorithm>
#include <cstdint>
#include <deque>

#include "absl/base/no_destructor.h"
#include "allocator/platform/fork_guard.h"
#include "allocator/platform/thread_exit.h"

namespace bfc::internal {

ThreadState& ThreadState::Adopt() {
  const ProcessLock lock;
  static absl::NoDestructor<std::deque<ThreadState>> states;
  static const ThreadExitHook exit_hook(Abandon);
  static uint32_t threads_seen = 0;

  const auto idle = std::ranges::find_if(
      *states, [](const ThreadState& state) { return state.serial == 0; });
  const bool fresh = idle == states->end();
  ThreadState& self = fresh ? states->emplace_back() : *idle;
  if (fresh) self.slot = 1 + (states->size() - 1) % (kSlots - 1);
  self.label = {};
  self.last_error = 0;
  self.last_error_message.clear();
  self.serial = threads_seen = std::max(threads_seen + 1, 1U);
  this_thread = {&self, self.slot};
  exit_hook.Arm(&self);
  return self;
}

void ThreadState::Abandon(void* state) {
  this_thread = {};
  static_cast<ThreadState*>(state)->serial = 0;
}

}  // namespace bfc::internal
