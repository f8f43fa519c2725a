#include "allocator/backing/host/host_backing.h"

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "allocator/backing/backing.h"
#include "allocator/backing/host/host_range.h"
#include "allocator/platform/host_limits.h"
#include "allocator/platform/host_mapping.h"

namespace bfc {
namespace internal {
namespace {

class HostBacking final : public Backing, public Pager {
 public:
  uint64_t capacity() const override {
    if (!capacity_) capacity_ = HostMemoryLimit();
    return *capacity_;
  }
  bool host_accessible() const override { return true; }

  std::optional<uintptr_t> AcquireRegion(size_t bytes) override {
    // Growth starts with a region of one huge page; a small pool stays small.
    const bool huge = bytes > kHugePageBytes;
    const std::optional<uintptr_t> address =
        MapAligned(bytes, huge ? kHugePageBytes : SystemPageBytes(),
                   PROT_READ | PROT_WRITE, 0);
    if (address) AdviseHugePages({*address, *address + bytes}, huge);
    return address;
  }

  void ReleaseRegion(uintptr_t address, size_t bytes) override {
    // Unmapping is refused if it would split a mapping at vm.max_map_count.
    if (munmap(AsPointer(address), bytes) != 0) {
      DropPages({address, address + bytes});
    }
  }

  Pager* pager() override { return this; }
  size_t granularity() const override { return SystemPageBytes(); }

  std::optional<uintptr_t> Reserve(size_t bytes, size_t page_size) override {
    std::unique_ptr<HostRange> range = HostRange::Reserve(bytes, page_size);
    if (range == nullptr) return std::nullopt;
    const uintptr_t address = range->begin();
    ranges_.emplace(address, std::move(range));
    return address;
  }

  void Unreserve(uintptr_t address, size_t /*bytes*/) override {
    ranges_.erase(address);
  }

  bool Commit(uintptr_t address, size_t bytes) override {
    return RangeOf(address).Commit({address, address + bytes});
  }

  void Release(uintptr_t address, size_t bytes) override {
    RangeOf(address).Release({address, address + bytes});
  }

  bool Move(uintptr_t from, uintptr_t to, size_t bytes) override {
    return RangeOf(from).Move({from, from + bytes}, RangeOf(to), to);
  }

 private:
  HostRange& RangeOf(uintptr_t address) {
    return *std::prev(ranges_.upper_bound(address))->second;
  }

  mutable std::optional<uint64_t> capacity_;  // Read from files when asked for.
  std::map<uintptr_t, std::unique_ptr<HostRange>> ranges_;
};

}  // namespace
}  // namespace internal

std::unique_ptr<Backing> NewHostBacking() {
  return std::make_unique<internal::HostBacking>();
}

}  // namespace bfc
