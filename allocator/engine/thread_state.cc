#include "allocator/engine/thread_state.h"

#include <pthread.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "absl/base/no_destructor.h"
#include "allocator/engine/fork_guard.h"

namespace bfc::internal {

ThreadState& ThreadState::Adopt() {
  const std::lock_guard lock(ProcessMutex());
  static absl::NoDestructor<std::deque<ThreadState>> states;
  // A pthread key's destructor runs after those of thread_local objects, which
  // may still free, and runs again if a later one does.
  static const pthread_key_t key = [] {
    pthread_key_t created = 0;
    pthread_key_create(&created, Abandon);
    return created;
  }();

  const auto idle = std::ranges::find_if(
      *states, [](const ThreadState& state) { return !state.alive; });
  ThreadState*& self = thread_cache.self;
  if (idle != states->end()) {
    self = &*idle;
  } else {
    self = &states->emplace_back();
    self->slot = (states->size() - 1) % kSlots;
  }
  self->label = {};
  self->last_error = 0;
  self->last_error_message.clear();
  self->alive = true;
  pthread_setspecific(key, self);
  return *self;
}

void ThreadState::Abandon(void* state) {
  thread_cache = {};
  static_cast<ThreadState*>(state)->alive = false;
}

}  // namespace bfc::internal
