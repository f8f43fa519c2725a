// Keeps every allocator usable in the child of a fork, whatever other threads
// were doing.
#ifndef BFC_ALLOCATOR_ENGINE_FORK_GUARD_H_
#define BFC_ALLOCATOR_ENGINE_FORK_GUARD_H_

#include <mutex>

namespace bfc::internal {

class ForkParticipant {
 public:
  virtual void LockForFork() = 0;
  virtual void UnlockAfterFork() = 0;

 protected:
  ~ForkParticipant() = default;
};

void JoinForkGuard(ForkParticipant* participant);
void LeaveForkGuard(ForkParticipant* participant);

// Guards the process-wide tables, and is held across a fork. Take no other lock
// while holding it.
std::mutex& ProcessMutex();

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_FORK_GUARD_H_
