// The calls of the C ABI that allocate and free.
#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/base/attributes.h"
#include "absl/status/statusor.h"
#include "adapters/c/handle.h"
#include "allocator/allocation.h"
#include "allocator/allocator.h"
#include "allocator/backing/backing.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/fast_path.h"
#include "bfc/bfc.h"

namespace {

using bfc::Allocator;
using bfc::internal::Guarded;

bfc::Stream AsStream(void* stream) {
  return bfc::Stream{reinterpret_cast<uintptr_t>(stream)};
}

ABSL_ATTRIBUTE_NOINLINE void* AllocateOrReport(
    bfc_allocator* handle, size_t bytes, size_t alignment,
    std::optional<bfc::Stream> stream) {
  void* pointer = nullptr;
  Guarded(handle, [&](Allocator&) {
    const absl::StatusOr<void*> result = handle->engine.Allocate(
        {.bytes = bytes, .alignment = alignment, .stream = stream});
    pointer = result.value_or(nullptr);
    return result.status();
  });
  return pointer;
}

ABSL_ATTRIBUTE_NOINLINE int DeallocateOrReport(bfc_allocator* handle,
                                               void* pointer) {
  return Guarded(handle, [&](Allocator&) {
    return handle->engine.Deallocate(pointer, std::nullopt);
  });
}

}  // namespace

void* bfc_allocate(bfc_allocator* allocator, size_t bytes, size_t alignment) {
  if (allocator != nullptr) [[likely]] {
    void* pointer = TryAllocate(allocator->engine, bytes, alignment);
    if (pointer != nullptr) [[likely]]
      return pointer;
  }
  return AllocateOrReport(allocator, bytes, alignment, std::nullopt);
}

int bfc_deallocate(bfc_allocator* allocator, void* pointer) {
  if (allocator != nullptr && TryDeallocate(allocator->engine, pointer))
      [[likely]] {
    return BFC_OK;
  }
  return DeallocateOrReport(allocator, pointer);
}

void* bfc_allocate_on_stream(bfc_allocator* allocator, size_t bytes,
                             size_t alignment, void* stream) {
  return AllocateOrReport(allocator, bytes, alignment, AsStream(stream));
}

int bfc_deallocate_on_stream(bfc_allocator* allocator, void* pointer,
                             void* stream) {
  return Guarded(allocator, [&](Allocator& target) {
    return target.DeallocateOnStream(pointer, AsStream(stream));
  });
}

int bfc_record_stream(bfc_allocator* allocator, void* pointer, void* stream) {
  return Guarded(allocator, [&](Allocator& target) {
    return target.RecordStream(pointer, AsStream(stream));
  });
}
