// What the std::pmr resources of bfc/bfc.hpp and adapters/pmr.h share. Include
// one of those instead.
#ifndef BFC_MEMORY_RESOURCE_HPP_
#define BFC_MEMORY_RESOURCE_HPP_

#include <algorithm>
#include <cstddef>
#include <memory_resource>
#include <new>
#include <stdexcept>
#include <string>

namespace bfc {

// A std::bad_alloc whose what() says why the request failed.
class AllocationFailure : public std::bad_alloc {
 public:
  explicit AllocationFailure(const std::string& reason) : reason_(reason) {}
  const char* what() const noexcept override { return reason_.what(); }

 private:
  std::runtime_error reason_;  // A string that is copied without throwing.
};

namespace internal {

// For hosts that read and write what they are given.
inline void RequireHostAccessible(bool host_accessible) {
  if (!host_accessible) {
    throw std::invalid_argument(
        "the CPU cannot reach this allocator's memory; use backing=host");
  }
}

// Subclasses supply AllocateOrThrow() and do_deallocate().
class MemoryResourceBase : public std::pmr::memory_resource {
 protected:
  MemoryResourceBase(const void* allocator, bool host_accessible)
      : allocator_(allocator) {
    RequireHostAccessible(host_accessible);
  }

 private:
  virtual void* AllocateOrThrow(size_t bytes, size_t alignment) = 0;

  // Even an empty block needs an address of its own.
  void* do_allocate(size_t bytes, size_t alignment) final {
    return AllocateOrThrow(std::max<size_t>(bytes, 1), alignment);
  }

  bool do_is_equal(const memory_resource& other) const noexcept final {
    const auto* peer = dynamic_cast<const MemoryResourceBase*>(&other);
    return peer != nullptr && peer->allocator_ == allocator_;
  }

  const void* allocator_;
};

}  // namespace internal
}  // namespace bfc

#endif  // BFC_MEMORY_RESOURCE_HPP_
