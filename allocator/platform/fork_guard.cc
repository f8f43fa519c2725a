#include "allocator/platform/fork_guard.h"

#include <pthread.h>

#include <vector>

#include "absl/base/thread_annotations.h"
#include "allocator/platform/mutex.h"

namespace bfc::internal {

constinit Mutex process_mutex;

namespace {

constinit Mutex participants_mutex;
// Never destroyed: allocators are used until the very end of a process.
constinit std::vector<ForkParticipant*>* participants
    ABSL_GUARDED_BY(participants_mutex) = nullptr;

void LockAll() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  participants_mutex.Lock();
  if (participants != nullptr) {
    for (ForkParticipant* each : *participants) each->LockForFork();
  }
  process_mutex.Lock();
}

template <bool kInChild>
void UnlockAll() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  process_mutex.Unlock();
  if (participants != nullptr) {
    for (ForkParticipant* each : *participants) each->UnlockAfterFork(kInChild);
  }
  participants_mutex.Unlock();
}

void WatchForks() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    pthread_atfork(LockAll, UnlockAll<false>, UnlockAll<true>);
  });
}

}  // namespace

void JoinForkGuard(ForkParticipant* participant) {
  WatchForks();
  const MutexLock lock(participants_mutex);
  if (participants == nullptr) participants = new std::vector<ForkParticipant*>;
  // Newest first: an allocator's backing may call an older allocator.
  participants->insert(participants->begin(), participant);
}

void LeaveForkGuard(ForkParticipant* participant) {
  const MutexLock lock(participants_mutex);
  std::erase(*participants, participant);
}

ProcessLock::ProcessLock() {
  WatchForks();
  process_mutex.Lock();
}

}  // namespace bfc::internal
