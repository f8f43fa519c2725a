#include "tensor/tensor_buffer.h"

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace bfc {
namespace {

struct TensorInHand {
  const MemoryDescriptor* descriptor = nullptr;
  const void* data = nullptr;  // Null while it is being allocated.
};
thread_local TensorInHand in_hand;

// These nest, because Hooks::on_pressure may free tensors within Allocate().
class Holding {
 public:
  explicit Holding(TensorInHand tensor)
      : outer_(std::exchange(in_hand, tensor)) {}
  ~Holding() { in_hand = outer_; }
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;

 private:
  TensorInHand outer_;
};

}  // namespace

struct TensorBuffer::Storage {
  Storage(std::shared_ptr<Allocator> allocator, MemoryDescriptor descriptor)
      : allocator(std::move(allocator)), descriptor(std::move(descriptor)) {}
  ~Storage() {
    const Holding holding({&descriptor, data});
    // Fails only if the user has freed data() already.
    allocator->Deallocate(data).IgnoreError();
  }
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  std::shared_ptr<Allocator> allocator;
  MemoryDescriptor descriptor;
  void* data = nullptr;
};

absl::StatusOr<TensorBuffer> TensorBuffer::Allocate(
    std::shared_ptr<Allocator> allocator, MemoryDescriptor descriptor) {
  if (allocator == nullptr) {
    return absl::InvalidArgumentError("the allocator is null");
  }
  if (descriptor.layout().is_any()) {
    return absl::InvalidArgumentError(absl::StrCat(
        descriptor, " has no size; choose a layout with WithLayout()"));
  }
  auto storage =
      std::make_shared<Storage>(std::move(allocator), std::move(descriptor));
  const Holding holding({&storage->descriptor});
  const absl::StatusOr<void*> data =
      storage->allocator->Allocate(storage->descriptor.size_bytes());
  if (!data.ok()) return data.status();
  storage->data = *data;
  return TensorBuffer(std::move(storage));
}

const MemoryDescriptor& TensorBuffer::descriptor() const {
  return storage_->descriptor;
}

Allocator& TensorBuffer::allocator() const { return *storage_->allocator; }

void* TensorBuffer::data() const { return storage_->data; }

bool TensorBuffer::has_single_reference() const {
  if (storage_.use_count() != 1) return false;
  // use_count() orders nothing. Dropping a reference does: it acquires what
  // other threads did to the buffer before they dropped theirs.
  std::shared_ptr<const Storage>(storage_).reset();
  return true;
}

const MemoryDescriptor* internal::TensorBeingAllocated(
    const Allocation& allocation) {
  const bool matches =
      in_hand.descriptor != nullptr &&
      in_hand.descriptor->size_bytes() == allocation.requested_bytes;
  return matches ? in_hand.descriptor : nullptr;
}

bool internal::IsTensorBeingFreed(const Allocation& allocation) {
  return in_hand.data != nullptr &&
         reinterpret_cast<uintptr_t>(in_hand.data) == allocation.address;
}

}  // namespace bfc
