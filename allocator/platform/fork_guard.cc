#include "allocator/platform/fork_guard.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>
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

constinit std::atomic<bool> ticking = false;

void LockAll() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  participants_mutex.Lock();
  if (participants != nullptr) {
    for (ForkParticipant* each : *participants) each->LockForFork();
  }
  process_mutex.Lock();
}

template <bool kInChild>
void UnlockAll() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  if (kInChild) ticking = false;
  process_mutex.Unlock();
  if (participants != nullptr) {
    for (ForkParticipant* each : *participants) each->UnlockAfterFork(kInChild);
  }
  participants_mutex.Unlock();
}

void* TickUntilUnwanted(void* /*unused*/) {
  pthread_setname_np(pthread_self(), "bfc-idle");
  for (;;) {
    std::this_thread::sleep_for(std::chrono::seconds(5));
    // First, so that whoever comes to want ticks meanwhile starts a thread.
    ticking = false;
    if (!TickAll() || ticking.exchange(true)) return nullptr;
  }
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

bool TickAll() {
  const MutexLock lock(participants_mutex);
  bool wanted = false;
  for (ForkParticipant* each : *participants) wanted |= each->Tick();
  return wanted;
}

void StartTicking() noexcept {
  if (ticking.exchange(true)) return;
  // The program's signals are for its own threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, TickUntilUnwanted, nullptr) == 0) {
    pthread_detach(thread);
  } else {
    ticking = false;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

bool IsTicking() { return ticking; }

ProcessLock::ProcessLock() {
  WatchForks();
  process_mutex.Lock();
}

}  // namespace bfc::internal
