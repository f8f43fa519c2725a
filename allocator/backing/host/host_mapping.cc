#include "allocator/backing/host/host_mapping.h"

#include <sys/mman.h>

#include <cstdint>
#include <optional>

#include "allocator/base/extent.h"
#include "allocator/base/units.h"
#include "allocator/platform/system.h"

namespace bfc::internal {
namespace {

bool Advise(Extent run, int advice) {
  return System::Get().Advise(Raw(run.begin), Raw(run.size()), advice) == 0;
}

}  // namespace

Bytes SystemPage() { return Bytes{SystemPageBytes()}; }

std::optional<Address> MapAligned(Bytes size, Bytes alignment, int protection,
                                  int flags) {
  if (size > Bytes{SIZE_MAX} - alignment) return std::nullopt;
  size = RoundUp(size, SystemPage());
  const Bytes with_slack = size + alignment - SystemPage();
  uintptr_t mapped = 0;
  if (System::Get().Map(mapped, Raw(with_slack), protection, flags) != 0) {
    return std::nullopt;
  }
  const Extent whole = Extent::At(Address{mapped}, with_slack);
  const Address address = RoundUp(whole.begin, alignment);
  Unmap({whole.begin, address});
  Unmap({address + size, whole.end});
  return address;
}

void Unmap(Extent run) {
  if (run.empty()) return;
  // Unmapping is refused if it would split a mapping at vm.max_map_count.
  if (System::Get().Unmap(Raw(run.begin), Raw(run.size())) != 0) DropPages(run);
}

void AdviseHugePages(Extent run, bool huge) {
  // A kernel without huge pages refuses both, which does no harm.
  Advise(run, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void DropPages(Extent run) {
  if (Advise(run, MADV_DONTNEED)) return;
  // A buffer was freed while still locked in memory.
  System::Get().Unpin(Raw(run.begin), Raw(run.size()));
  Advise(run, MADV_DONTNEED);
}

}  // namespace bfc::internal
