// Keeps every allocator usable in the child of a fork, whatever other threads
// were doing. docs/architecture.md has the protocol and the order of the locks.
#ifndef BFC_ALLOCATOR_PLATFORM_FORK_GUARD_H_
#define BFC_ALLOCATOR_PLATFORM_FORK_GUARD_H_

#include "absl/base/thread_annotations.h"
#include "allocator/platform/mutex.h"

namespace bfc::internal {

class ForkParticipant {
 public:
  virtual void LockForFork() = 0;
  virtual void UnlockAfterFork(bool in_child) = 0;
  // Called by the thread of StartTicking(), with no fork under way. Returns
  // whether there is any point in calling again.
  virtual bool Tick() { return false; }

 protected:
  ~ForkParticipant() = default;
};

void JoinForkGuard(ForkParticipant* participant);
void LeaveForkGuard(ForkParticipant* participant);

// Makes sure of one thread that ticks every participant each five seconds. It
// ends when none wants more, and a child of fork starts without it.
void StartTicking() noexcept;
bool IsTicking();
// One tick. Requires that there has been a participant.
bool TickAll();

// Guards the process-wide tables, and is held across a fork. Take no other lock
// while holding it.
extern Mutex process_mutex;

class ABSL_SCOPED_LOCKABLE ProcessLock {
 public:
  ProcessLock() ABSL_EXCLUSIVE_LOCK_FUNCTION(process_mutex);
  ~ProcessLock() ABSL_UNLOCK_FUNCTION() { process_mutex.Unlock(); }
  ProcessLock(const ProcessLock&) = delete;
  ProcessLock& operator=(const ProcessLock&) = delete;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_PLATFORM_FORK_GUARD_H_
