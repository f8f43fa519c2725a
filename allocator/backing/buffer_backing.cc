#include "allocator/backing/buffer_backing.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "allocator/backing/address_set.h"
#include "allocator/backing/backing.h"

namespace bfc {
namespace {

constexpr size_t kAlignment = 256;

class BufferBacking final : public Backing {
 public:
  BufferBacking(void* data, size_t bytes, bool host_accessible)
      : host_accessible_(host_accessible) {
    const auto address = reinterpret_cast<uintptr_t>(data);
    bytes = std::min(bytes, UINTPTR_MAX - address);
    if (data == nullptr || !std::align(kAlignment, kAlignment, data, bytes)) {
      return;
    }
    capacity_ = bytes - bytes % kAlignment;
    const auto begin = reinterpret_cast<uintptr_t>(data);
    unused_.Add({begin, begin + capacity_});
  }

  uint64_t capacity() const override { return capacity_; }
  bool host_accessible() const override { return host_accessible_; }

  std::optional<uintptr_t> AcquireRegion(size_t bytes) override {
    const std::optional<uintptr_t> address = unused_.FirstFit(bytes);
    if (address) unused_.Remove({*address, *address + bytes});
    return address;
  }

  void ReleaseRegion(uintptr_t address, size_t bytes) override {
    unused_.Add({address, address + bytes});
  }

 private:
  bool host_accessible_;
  uint64_t capacity_ = 0;
  internal::AddressSet unused_;
};

}  // namespace

std::unique_ptr<Backing> NewBufferBacking(void* data, size_t bytes,
                                          bool host_accessible) {
  return std::make_unique<BufferBacking>(data, bytes, host_accessible);
}

}  // namespace bfc
