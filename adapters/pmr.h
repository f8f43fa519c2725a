#ifndef BFC_ADAPTERS_PMR_H_
#define BFC_ADAPTERS_PMR_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "allocator/allocator.h"
#include "bfc/memory_resource.hpp"

namespace bfc {

// A std::pmr::memory_resource over an allocator, which must outlive it. A
// request that fails throws AllocationFailure. Resources over one allocator are
// equal.
class MemoryResource final : public internal::MemoryResourceBase {
 public:
  // Throws std::invalid_argument if the CPU cannot reach the memory.
  explicit MemoryResource(Allocator& allocator)
      : MemoryResourceBase(&allocator, allocator.host_accessible()),
        allocator_(allocator) {}

 private:
  void* AllocateOrThrow(size_t bytes, size_t alignment) override {
    const absl::StatusOr<void*> pointer = allocator_.Allocate(bytes, alignment);
    if (!pointer.ok()) {
      throw AllocationFailure(std::string(pointer.status().message()));
    }
    return *pointer;
  }
  // Destructors call this, so it cannot throw. Misuse changes nothing.
  void do_deallocate(void* pointer, size_t /*bytes*/,
                     size_t /*alignment*/) override {
    allocator_.Deallocate(pointer).IgnoreError();
  }

  Allocator& allocator_;
};

}  // namespace bfc

#endif  // BFC_ADAPTERS_PMR_H_
