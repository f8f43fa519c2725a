#ifndef BFC_TENSOR_TENSOR_BUFFER_H_
#define BFC_TENSOR_TENSOR_BUFFER_H_

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "allocator/allocator.h"
#include "tensor/memory_descriptor.h"

namespace bfc {

// A reference to a tensor's memory. Copies share it; the last one to go frees
// it, on any thread, and keeps the allocator alive until then. One that has
// been moved from may only be assigned to or destroyed.
class TensorBuffer {
 public:
  // The contents start undefined, padding included.
  static absl::StatusOr<TensorBuffer> Allocate(
      std::shared_ptr<Allocator> allocator, MemoryDescriptor descriptor);

  const MemoryDescriptor& descriptor() const;
  Allocator& allocator() const;
  // Null if the tensor has no elements.
  void* data() const;
  std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(data()), descriptor().size_bytes()};
  }
  // If so, an operator may overwrite its input instead of allocating.
  bool has_single_reference() const;

 private:
  struct Storage;
  explicit TensorBuffer(std::shared_ptr<const Storage> storage)
      : storage_(std::move(storage)) {}

  std::shared_ptr<const Storage> storage_;
};

namespace internal {
// These let an Observer tell tensors from raw buffers. Null for a raw buffer.
const MemoryDescriptor* TensorBeingAllocated(const Allocation& allocation);
bool IsTensorBeingFreed(const Allocation& allocation);
}  // namespace internal
}  // namespace bfc

#endif  // BFC_TENSOR_TENSOR_BUFFER_H_
