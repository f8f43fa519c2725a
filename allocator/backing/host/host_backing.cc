#include "allocator/backing/host/host_backing.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "allocator/backing/backing.h"
#include "allocator/backing/host/host_mapping.h"
#include "allocator/backing/host/host_range.h"
#include "allocator/platform/host_limits.h"

namespace bfc {
namespace internal {
namespace {

class HostBacking final : public Backing, public Pager {
 public:
  explicit HostBacking(bool within_available) {
    if (within_available) available_.emplace();
  }

  uint64_t capacity() const override {
    if (!capacity_) capacity_ = HostMemoryLimit();
    return *capacity_;
  }
  std::optional<uint64_t> available() override {
    constexpr uint64_t kForTheDump = 8 << 20;
    const std::optional<uint64_t> bytes =
        available_ ? available_->Read() : std::nullopt;
    if (!bytes) return std::nullopt;
    return *bytes - std::min(*bytes, kForTheDump);
  }
  bool host_accessible() const override { return true; }
  bool gives_zeros() const override { return true; }

  std::optional<uintptr_t> AcquireRegion(size_t bytes) override {
    // Growth starts with a region of one huge page; a small pool stays small.
    const bool huge = Bytes{bytes} > kHugePage;
    const std::optional<Address> address =
        MapAligned(Bytes{bytes}, huge ? kHugePage : SystemPage(),
                   PROT_READ | PROT_WRITE, 0);
    if (!address) return std::nullopt;
    AdviseHugePages(Extent::At(*address, Bytes{bytes}), huge);
    return Raw(*address);
  }

  void ReleaseRegion(uintptr_t address, size_t bytes) override {
    Unmap(ExtentOf(address, bytes));
  }

  Pager* pager() override { return this; }
  size_t granularity() const override { return Raw(SystemPage()); }

  std::optional<uintptr_t> Reserve(size_t bytes, size_t page_size) override {
    std::unique_ptr<HostRange> range =
        HostRange::Reserve(Bytes{bytes}, Bytes{page_size});
    if (range == nullptr) return std::nullopt;
    const uintptr_t address = Raw(range->begin());
    ranges_.emplace(address, std::move(range));
    return address;
  }

  void Unreserve(uintptr_t address, size_t /*bytes*/) override {
    ranges_.erase(address);
  }

  bool Commit(uintptr_t address, size_t bytes) override {
    return RangeOf(address).Commit(ExtentOf(address, bytes));
  }

  void Release(uintptr_t address, size_t bytes) override {
    RangeOf(address).Release(ExtentOf(address, bytes));
  }

  bool Move(uintptr_t from, uintptr_t to, size_t bytes) override {
    return RangeOf(from).Move(ExtentOf(from, bytes), RangeOf(to), Address{to});
  }

  bool Carry(uintptr_t from, uintptr_t to, size_t bytes) override {
    return RangeOf(from).Carry(ExtentOf(from, bytes), RangeOf(to), Address{to});
  }

 private:
  static Extent ExtentOf(uintptr_t address, size_t bytes) {
    return Extent::At(Address{address}, Bytes{bytes});
  }
  HostRange& RangeOf(uintptr_t address) {
    return *std::prev(ranges_.upper_bound(address))->second;
  }

  mutable std::optional<uint64_t> capacity_;  // Read from files when asked for.
  std::optional<AvailableMemory> available_;
  std::map<uintptr_t, std::unique_ptr<HostRange>> ranges_;
};

}  // namespace
}  // namespace internal

std::unique_ptr<Backing> NewHostBacking(bool within_available) {
  return std::make_unique<internal::HostBacking>(within_available);
}

}  // namespace bfc
