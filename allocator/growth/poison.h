// Tells AddressSanitizer which host memory is off limits. The symbols are weak,
// so an ordinary libbfc.so also serves a program that is sanitized.
#ifndef BFC_ALLOCATOR_GROWTH_POISON_H_
#define BFC_ALLOCATOR_GROWTH_POISON_H_

#include <cstddef>

#include "allocator/base/extent.h"
#include "allocator/base/units.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
__attribute__((weak, visibility("default"))) void __asan_poison_memory_region(
    const volatile void*, size_t);
__attribute__((weak, visibility("default"))) void __asan_unpoison_memory_region(
    const volatile void*, size_t);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace bfc::internal {

class Poisoner {
 public:
  explicit Poisoner(bool host_accessible)
      : active_(host_accessible && &__asan_poison_memory_region != nullptr) {}

  bool active() const { return active_; }
  void Forbid(Extent extent) const {
    if (active_)
      __asan_poison_memory_region(PointerTo(extent.begin), Raw(extent.size()));
  }
  void Allow(Extent extent) const {
    if (active_)
      __asan_unpoison_memory_region(PointerTo(extent.begin),
                                    Raw(extent.size()));
  }

 private:
  bool active_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_GROWTH_POISON_H_
