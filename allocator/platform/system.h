#ifndef BFC_ALLOCATOR_PLATFORM_SYSTEM_H_
#define BFC_ALLOCATOR_PLATFORM_SYSTEM_H_

#include <cstddef>
#include <cstdint>

namespace bfc::internal {

// The calls to Linux that can be refused. A test derives from it to refuse
// them. Each has the meaning of the call in its comment, and returns 0 or
// errno.
class System {
 public:
  static System& Get();
  // Null restores the real one. No other thread may be allocating.
  static void Replace(System* system);

  // mmap of private anonymous memory. `address` is the hint, then the result.
  virtual int Map(uintptr_t& address, size_t bytes, int protection, int flags);
  virtual int Unmap(uintptr_t address, size_t bytes);  // munmap
  // mremap
  virtual int Remap(uintptr_t from, size_t bytes, size_t new_bytes, int flags,
                    uintptr_t to);
  // mprotect
  virtual int Protect(uintptr_t address, size_t bytes, int protection);
  virtual int Advise(uintptr_t address, size_t bytes, int advice);  // madvise
  virtual int Unpin(uintptr_t address, size_t bytes);               // munlock
  // msync, which does nothing but fail with ENOMEM where nothing is mapped.
  virtual int Probe(uintptr_t address, size_t bytes);
  virtual int Barrier(int command);  // membarrier

 protected:
  ~System() = default;
};

inline constexpr size_t kHugePageBytes = 2 << 20;

size_t SystemPageBytes();

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_PLATFORM_SYSTEM_H_
