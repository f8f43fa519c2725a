#include "allocator/engine/fork_guard.h"

#include <pthread.h>

#include <mutex>
#include <vector>

#include "absl/base/no_destructor.h"

namespace bfc::internal {
namespace {

class ForkGuard {
 public:
  // Never destroyed: allocators are used until the very end of a process.
  static ForkGuard& Get() {
    static absl::NoDestructor<ForkGuard> guard;
    return *guard;
  }

  ForkGuard() { pthread_atfork(Lock, Unlock, Unlock); }

  std::mutex participants_mutex;
  std::vector<ForkParticipant*> participants;
  std::mutex process_mutex;

 private:
  static void Lock() {
    ForkGuard& guard = Get();
    guard.participants_mutex.lock();
    for (ForkParticipant* each : guard.participants) each->LockForFork();
    guard.process_mutex.lock();
  }
  static void Unlock() {
    ForkGuard& guard = Get();
    guard.process_mutex.unlock();
    for (ForkParticipant* each : guard.participants) each->UnlockAfterFork();
    guard.participants_mutex.unlock();
  }
};

}  // namespace

void JoinForkGuard(ForkParticipant* participant) {
  ForkGuard& guard = ForkGuard::Get();
  const std::lock_guard lock(guard.participants_mutex);
  // Newest first: an allocator's backing may call an older allocator.
  guard.participants.insert(guard.participants.begin(), participant);
}

void LeaveForkGuard(ForkParticipant* participant) {
  ForkGuard& guard = ForkGuard::Get();
  const std::lock_guard lock(guard.participants_mutex);
  std::erase(guard.participants, participant);
}

std::mutex& ProcessMutex() { return ForkGuard::Get().process_mutex; }

}  // namespace bfc::internal
