// Memory that is only counted, with what each call would take on a card.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <map>
#include <mutex>
#include <utility>

#include "adapters/hollow/device.h"
#include "adapters/hollow/driver_prices.h"
#include "adapters/hollow/entry_points.h"

namespace bfc::hollow {
namespace {

constexpr uint64_t kPage = 2 << 20;

uint64_t Paged(uint64_t bytes) { return (bytes + kPage - 1) / kPage * kPage; }

// With a gap, so that no two ranges touch.
uint64_t Reserve(uint64_t bytes) {
  static std::atomic<uint64_t> next = kFirstAddress;
  return next.fetch_add(Paged(bytes) + kPage);
}

// All devices share one count.
struct Memory {
  std::mutex lock;
  std::map<uint64_t, uint64_t> sizes;  // Of buffers, handles and mappings.
  uint64_t total = Setting("BFC_HOLLOW_TOTAL", uint64_t{1} << 40);
  uint64_t obtainable = Setting("BFC_HOLLOW_FREE", total);
  uint64_t overdraft = Setting("BFC_HOLLOW_OVERDRAFT", uint64_t{1} << 48);
  bool has_nccl = false;
  const char* stray_file = std::getenv("BFC_HOLLOW_STRAY");
  uint64_t used = 0;
  uint64_t nanoseconds = 0;
};

// Never destroyed, because allocators are still at work during exit.
Memory& memory() {
  static auto* const memory = new Memory;
  return *memory;
}

int Take(uint64_t* key, uint64_t bytes, uint64_t price) {
  Memory& all = memory();
  const std::lock_guard hold(all.lock);
  if (observer == nullptr && all.stray_file != nullptr) {
    close(creat(std::exchange(all.stray_file, nullptr), 0600));
  }
  const uint64_t most = all.obtainable + all.overdraft;
  if (bytes > most || all.used + Paged(bytes) > most) return kOutOfMemory;
  *key = Reserve(bytes);
  all.sizes[*key] = bytes;
  all.used += Paged(bytes);
  all.nanoseconds += price;
  return 0;
}

void Give(uint64_t key, uint64_t (*price)(uint64_t)) {
  Memory& all = memory();
  const std::lock_guard hold(all.lock);
  if (const auto entry = all.sizes.extract(key)) {
    all.used -= Paged(entry.mapped());
    all.nanoseconds += price(entry.mapped());
  }
}

int Map(uint64_t address, uint64_t bytes, uint64_t handle) {
  Memory& all = memory();
  const std::lock_guard hold(all.lock);
  all.nanoseconds += driver_prices::kMap;
  const bool whole = all.sizes[handle] == bytes;
  return whole && all.sizes.emplace(address, bytes).second ? 0 : kInvalidValue;
}

// Sets access or unmaps. The range must consist of whole mappings.
int Cover(uint64_t address, uint64_t bytes, bool unmap) {
  Memory& all = memory();
  const std::lock_guard hold(all.lock);
  const uint64_t end = address + bytes;
  auto entry = all.sizes.find(address);
  while (address < end && entry != all.sizes.end() && entry->first == address) {
    address += entry->second;
    all.nanoseconds +=
        unmap ? driver_prices::kUnmap : driver_prices::SetAccess(entry->second);
    entry = unmap ? all.sizes.erase(entry) : std::next(entry);
  }
  return address == end ? 0 : kInvalidValue;
}

void GetInfo(size_t* free, size_t* total) {
  Memory& all = memory();
  const std::lock_guard hold(all.lock);
  *free = all.obtainable - std::min(all.used, all.obtainable);
  *total = all.total;
}

// The start of cudaPointerAttributes.
struct PointerAttributes {
  int type;  // 0 is unregistered, and 2 a device.
  int device = 0;
};

}  // namespace

uint64_t TotalBytes() { return memory().total; }

void ChargeForNccl() {
  const std::lock_guard hold(memory().lock);
  if (std::exchange(memory().has_nccl, true)) return;
  memory().used += Setting("BFC_HOLLOW_NCCL", 0);
}

HOLLOW_EXPORT uint64_t hollow_driver_nanoseconds() {
  const std::lock_guard hold(memory().lock);
  return memory().nanoseconds;
}

HOLLOW_EXPORT bool hollow_has_nccl() {
  const std::lock_guard hold(memory().lock);
  return memory().has_nccl;
}

// clang-format off
CALL(cuMemGetInfo_v2, (size_t* free, size_t* total), GetInfo(free, total))
CALL(cudaMemGetInfo, (size_t* free, size_t* total), GetInfo(free, total))
CALL(cuMemAlloc_v2, (uint64_t* address, size_t bytes),
     return Take(address, bytes, driver_prices::Malloc(bytes)))
CALL(cudaMalloc, (uint64_t* address, size_t bytes),
     return Take(address, bytes, driver_prices::Malloc(bytes)))
CALL(cuMemFree_v2, (uint64_t address), Count(waits), Give(address, driver_prices::Free))
CALL(cudaFree, (uint64_t address), Count(waits), Give(address, driver_prices::Free))

CALL(cuMemGetAllocationGranularity, (size_t* bytes), *bytes = kPage)
CALL(cuMemAddressReserve, (uint64_t* address, size_t bytes), *address = Reserve(bytes))
NOTHING(cuMemAddressFree)
CALL(cuMemCreate, (uint64_t* handle, size_t bytes),
     return Take(handle, bytes, driver_prices::kCreate))
CALL(cuMemRelease, (uint64_t handle), Give(handle, driver_prices::Release))
CALL(cuMemMap, (uint64_t address, size_t bytes, size_t, uint64_t handle),
     return Map(address, bytes, handle))
CALL(cuMemSetAccess, (uint64_t address, size_t bytes), return Cover(address, bytes, false))
CALL(cuMemUnmap, (uint64_t address, size_t bytes), return Cover(address, bytes, true))

CALL(cudaHostAlloc, (void** pointer, size_t bytes),
     if (posix_memalign(pointer, 4096, bytes) != 0) return kOutOfMemory)
CALL(cudaMallocHost, (void** pointer, size_t bytes), return cudaHostAlloc(pointer, bytes))
CALL(cudaFreeHost, (void* pointer), std::free(pointer))
NOTHING(cudaHostRegister) NOTHING(cudaHostUnregister)
CALL(cudaHostGetDevicePointer, (void** on_device, void* pointer), *on_device = pointer)
CALL(cudaGetSymbolAddress, (uint64_t* address), *address = Reserve(0))
CALL(cuPointerGetAttribute, (uint64_t* on_device, int, uint64_t address), *on_device = address)
CALL(cudaPointerGetAttributes, (PointerAttributes* out, uint64_t address),
     *out = {address < kFirstAddress ? 0 : 2})
// clang-format on

}  // namespace bfc::hollow
