#include "allocator/platform/system.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

namespace bfc::internal {
namespace {

class Linux final : public System {};

constinit Linux real_system;
constinit System* current_system = &real_system;

void* At(uintptr_t address) { return reinterpret_cast<void*>(address); }
int ErrnoUnless(bool succeeded) { return succeeded ? 0 : errno; }

}  // namespace

System& System::Get() { return *current_system; }

void System::Replace(System* system) {
  current_system = system != nullptr ? system : &real_system;
}

int System::Map(uintptr_t& address, size_t bytes, int protection, int flags) {
  void* const mapped = mmap(At(address), bytes, protection,
                            MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (mapped == MAP_FAILED) return errno;
  address = reinterpret_cast<uintptr_t>(mapped);
  return 0;
}

int System::Unmap(uintptr_t address, size_t bytes) {
  return ErrnoUnless(munmap(At(address), bytes) == 0);
}

int System::Remap(uintptr_t from, size_t bytes, size_t new_bytes, int flags,
                  uintptr_t to) {
  return ErrnoUnless(mremap(At(from), bytes, new_bytes, flags, At(to)) !=
                     MAP_FAILED);
}

int System::Protect(uintptr_t address, size_t bytes, int protection) {
  return ErrnoUnless(mprotect(At(address), bytes, protection) == 0);
}

int System::Advise(uintptr_t address, size_t bytes, int advice) {
  return ErrnoUnless(madvise(At(address), bytes, advice) == 0);
}

int System::Unpin(uintptr_t address, size_t bytes) {
  return ErrnoUnless(munlock(At(address), bytes) == 0);
}

int System::Probe(uintptr_t address, size_t bytes) {
  return ErrnoUnless(msync(At(address), bytes, MS_ASYNC) == 0);
}

int System::Barrier(int command) {
  return ErrnoUnless(syscall(SYS_membarrier, command, 0, 0) == 0);
}

size_t SystemPageBytes() { return sysconf(_SC_PAGESIZE); }

}  // namespace bfc::internal
