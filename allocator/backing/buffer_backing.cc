#include "allocator/backing/buffer_backing.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "allocator/backing/backing.h"
#include "allocator/base/extent.h"
#include "allocator/base/extent_set.h"
#include "allocator/base/units.h"

namespace bfc {
namespace {

using internal::Address;
using internal::Bytes;
using internal::Extent;

constexpr size_t kAlignment = Raw(internal::kGranule);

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
    unused_.Add(Extent::At(internal::AddressOf(data), Bytes{capacity_}));
  }

  uint64_t capacity() const override { return capacity_; }
  bool host_accessible() const override { return host_accessible_; }

  std::optional<uintptr_t> AcquireRegion(size_t bytes) override {
    const std::optional<Address> address = unused_.FirstFit(Bytes{bytes});
    if (!address) return std::nullopt;
    unused_.Reserve(regions_ + 2);  // So that no release can fail.
    unused_.Remove(Extent::At(*address, Bytes{bytes}));
    ++regions_;
    return Raw(*address);
  }

  void ReleaseRegion(uintptr_t address, size_t bytes) override {
    unused_.Add(Extent::At(Address{address}, Bytes{bytes}));
    --regions_;
  }

 private:
  bool host_accessible_;
  uint64_t capacity_ = 0;
  internal::ExtentSet unused_;
  size_t regions_ = 0;
};

}  // namespace

std::unique_ptr<Backing> NewBufferBacking(void* data, size_t bytes,
                                          bool host_accessible) {
  return std::make_unique<BufferBacking>(data, bytes, host_accessible);
}

}  // namespace bfc
