#include "allocator/platform/table_memory.h"

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <new>

#include "allocator/platform/system.h"

namespace bfc::internal {
namespace {

constexpr size_t kCacheLine = 64;

std::align_val_t AlignmentFor(size_t bytes) {
  return std::align_val_t{bytes < kHugePageBytes ? kCacheLine : kHugePageBytes};
}

}  // namespace

void* NewTableMemory(size_t bytes) {
  void* const memory = ::operator new(bytes, AlignmentFor(bytes));
  if (bytes >= kHugePageBytes) {
    // A refusal costs only speed.
    System::Get().Advise(reinterpret_cast<uintptr_t>(memory), bytes,
                         MADV_HUGEPAGE);
  }
  return memory;
}

void DeleteTableMemory(void* memory, size_t bytes) noexcept {
  ::operator delete(memory, AlignmentFor(bytes));
}

}  // namespace bfc::internal
