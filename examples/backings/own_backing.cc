// A backing of one's own: regions from the C library's heap.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <optional>

#include "adapters/create.h"
#include "allocator/backing/backing.h"

class HeapBacking final : public bfc::Backing {
 public:
  uint64_t capacity() const override { return 64 << 20; }
  bool host_accessible() const override { return true; }

  std::optional<uintptr_t> AcquireRegion(size_t bytes) override {
    void* const region = std::aligned_alloc(256, bytes);
    if (region == nullptr) return std::nullopt;
    return reinterpret_cast<uintptr_t>(region);
  }

  void ReleaseRegion(uintptr_t address, size_t /*bytes*/) override {
    std::free(reinterpret_cast<void*>(address));
  }
};

int main() {
  const auto allocator =
      bfc::CreateAllocator("", {.backing = std::make_unique<HeapBacking>()})
          .value();

  const bool small_fits = allocator->Allocate(1 << 20).ok();
  const auto large = allocator->Allocate(100 << 20);
  std::cout << large.status() << "\n";
  return small_fits && !large.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
