// The calls of the C ABI that allocate and free.
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "adapters/c/handle.h"
#include "allocator/allocation.h"
#include "allocator/allocator.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/fast_path.h"
#include "bfc/bfc.h"

namespace {

using bfc::Allocator;
using bfc::Stream;
using bfc::internal::Engine;
using bfc::internal::Guarded;

Stream AsStream(void* stream) {
  return Stream{reinterpret_cast<uintptr_t>(stream)};
}

void* AllocateOrReport(Engine& engine, const bfc::Request& request) {
  void* pointer = nullptr;
  Guarded([&] {
    const absl::StatusOr<void*> result = engine.Allocate(request);
    pointer = result.value_or(nullptr);
    return result.status();
  });
  return pointer;
}

struct Reported {
  [[gnu::noinline]] static void* Allocate(Engine& engine, size_t bytes,
                                          size_t alignment, auto... stream) {
    return AllocateOrReport(
        engine, {bytes, alignment, std::optional<Stream>(stream...)});
  }
  [[gnu::noinline]] static int Deallocate(Engine& engine, void* pointer,
                                          auto... stream) {
    return Guarded([&] {
      return engine.Deallocate(pointer, std::optional<Stream>(stream...));
    });
  }
};
using Plain = bfc::internal::FastPath<Reported>;
using OnStream = bfc::internal::FastPath<Reported, Stream>;

[[gnu::cold, gnu::noinline]] int ReportNull() {
  return Guarded(nullptr, [](Allocator&) { return absl::OkStatus(); });
}
[[gnu::cold, gnu::noipa]] void* NothingFromNull() {
  ReportNull();
  return nullptr;
}

}  // namespace

void* bfc_allocate(bfc_allocator* allocator, size_t bytes, size_t alignment) {
  if (allocator == nullptr) return NothingFromNull();
  return Plain::Allocate(allocator->engine, bytes, alignment);
}

int bfc_deallocate(bfc_allocator* allocator, void* pointer) {
  if (allocator == nullptr) return ReportNull();
  return Plain::Deallocate(allocator->engine, pointer);
}

void* bfc_allocate_zeroed(bfc_allocator* allocator, size_t bytes,
                          size_t alignment) {
  if (allocator == nullptr) return NothingFromNull();
  // Less than this is not worth leaving the fast path for.
  constexpr size_t kSmall = 4096;
  if (bytes > kSmall || !allocator->engine.supply().host_accessible()) {
    return AllocateOrReport(
        allocator->engine,
        {.bytes = bytes, .alignment = alignment, .zeroed = true});
  }
  void* const pointer = bfc_allocate(allocator, bytes, alignment);
  return pointer != nullptr ? std::memset(pointer, 0, bytes) : nullptr;
}

int bfc_resize(bfc_allocator* allocator, void* pointer, size_t bytes) {
  return Guarded(allocator, [&](Allocator& target) {
    return target.Resize(pointer, bytes);
  });
}

void* bfc_reallocate(bfc_allocator* allocator, void* pointer, size_t bytes,
                     size_t alignment) {
  absl::StatusOr<void*> moved;
  Guarded(allocator, [&](Allocator& target) {
    moved = target.Reallocate(pointer, bytes, alignment);
    return moved.status();
  });
  return moved.value_or(nullptr);
}

void* bfc_allocate_on_stream(bfc_allocator* allocator, size_t bytes,
                             size_t alignment, void* stream) {
  if (allocator == nullptr) return NothingFromNull();
  return OnStream::Allocate(allocator->engine, bytes, alignment,
                            AsStream(stream));
}

int bfc_deallocate_on_stream(bfc_allocator* allocator, void* pointer,
                             void* stream) {
  if (allocator == nullptr) return ReportNull();
  return OnStream::Deallocate(allocator->engine, pointer, AsStream(stream));
}

int bfc_record_stream(bfc_allocator* allocator, void* pointer, void* stream) {
  return Guarded(allocator, [&](Allocator& target) {
    return target.RecordStream(pointer, AsStream(stream));
  });
}

void* bfc_allocate_in_pool(bfc_allocator* allocator, bfc_pool pool,
                           size_t bytes, size_t alignment, void* stream) {
  if (allocator == nullptr) return NothingFromNull();
  if (pool == 0) {
    return OnStream::Allocate(allocator->engine, bytes, alignment,
                              AsStream(stream));
  }
  return AllocateOrReport(allocator->engine, {.bytes = bytes,
                                              .alignment = alignment,
                                              .stream = AsStream(stream),
                                              .pool = bfc::Pool{pool}});
}

void* bfc_allocate_at(bfc_allocator* allocator, bfc_pool pool, void* address,
                      size_t bytes, size_t alignment, void* stream) {
  const int error = Guarded(allocator, [&](Allocator& target) {
    return target.AllocateAt(address, {.bytes = bytes,
                                       .alignment = alignment,
                                       .stream = AsStream(stream),
                                       .pool = bfc::Pool{pool}});
  });
  return error == BFC_OK ? address : nullptr;
}
