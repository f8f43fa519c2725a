#include "allocator/platform/host_mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "allocator/backing/address_set.h"

namespace bfc::internal {
namespace {

uintptr_t RoundUp(uintptr_t value, size_t power_of_two) {
  return (value + power_of_two - 1) & ~(power_of_two - 1);
}

}  // namespace

size_t SystemPageBytes() { return sysconf(_SC_PAGESIZE); }

std::optional<uintptr_t> MapAligned(size_t bytes, size_t alignment,
                                    int protection, int flags) {
  if (bytes > SIZE_MAX - alignment) return std::nullopt;
  bytes = RoundUp(bytes, SystemPageBytes());
  const size_t slack = alignment - SystemPageBytes();
  void* const mapped = mmap(nullptr, bytes + slack, protection,
                            MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (mapped == MAP_FAILED) return std::nullopt;
  const uintptr_t address =
      RoundUp(reinterpret_cast<uintptr_t>(mapped), alignment);
  const size_t head = address - reinterpret_cast<uintptr_t>(mapped);
  if (head > 0) munmap(mapped, head);
  if (head < slack) munmap(AsPointer(address + bytes), slack - head);
  return address;
}

void AdviseHugePages(AddressRun run, bool huge) {
  // A kernel without huge pages refuses both, which does no harm.
  madvise(AsPointer(run.begin), run.bytes(),
          huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void DropPages(AddressRun run) {
  if (madvise(AsPointer(run.begin), run.bytes(), MADV_DONTNEED) == 0) return;
  // A buffer was freed while still locked in memory.
  munlock(AsPointer(run.begin), run.bytes());
  madvise(AsPointer(run.begin), run.bytes(), MADV_DONTNEED);
}

}  // namespace bfc::internal
