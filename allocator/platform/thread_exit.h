#ifndef BFC_ALLOCATOR_PLATFORM_THREAD_EXIT_H_
#define BFC_ALLOCATOR_PLATFORM_THREAD_EXIT_H_

#include <pthread.h>

namespace bfc::internal {

// Calls a function as a thread ends: after the destructors of its thread_local
// objects, which may still free, and again if a later one arms it again.
class ThreadExitHook {
 public:
  explicit ThreadExitHook(void (*at_exit)(void* argument)) {
    pthread_key_create(&key_, at_exit);
  }
  // For the calling thread.
  void Arm(void* argument) const { pthread_setspecific(key_, argument); }

 private:
  pthread_key_t key_ = 0;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_PLATFORM_THREAD_EXIT_H_
