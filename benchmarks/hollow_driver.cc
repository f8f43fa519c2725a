// A GPU with no memory behind it, whose calls cost next to nothing and whose
// work is done as soon as it is queued: as much of the CUDA driver and runtime
// as bfc and PyTorch's allocator use. The tests' stand-in checks every call,
// and the race would time those checks.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <mutex>
#include <type_traits>

#include "benchmarks/driver_prices.h"

namespace {

namespace prices = bfc::driver_prices;

constexpr uint64_t kPage = 2 << 20;
constexpr uint64_t kCapacity = uint64_t{1} << 40;

std::atomic<uint64_t> calls = 0;
std::atomic<uint64_t> waits = 0;
std::atomic<uint64_t> nanoseconds = 0;
std::atomic<uint64_t> next_address = uint64_t{1} << 50;

// The start of cudaDeviceProp.
struct Properties {
  char name_and_identity[288] = "hollow";
  size_t total_bytes = kCapacity;
};

// With a gap, so that no two reservations touch.
uint64_t Reserve(uint64_t bytes) {
  return next_address.fetch_add(((bytes / kPage) + 2) * kPage);
}

// The sizes of buffers, handles and mappings. Never destroyed, because
// allocators are still at work during exit.
std::mutex sizes_lock;
auto& sizes = *new std::map<uint64_t, uint64_t>;

uint64_t Note(uint64_t key, uint64_t bytes, uint64_t price) {
  const std::lock_guard hold(sizes_lock);
  sizes[key] = bytes;
  nanoseconds += price;
  return key;
}

void Drop(uint64_t key, uint64_t (*price)(uint64_t)) {
  const std::lock_guard hold(sizes_lock);
  if (auto entry = sizes.extract(key)) nanoseconds += price(entry.mapped());
}

bool Map(uint64_t address, uint64_t bytes, uint64_t handle) {
  const std::lock_guard hold(sizes_lock);
  nanoseconds += prices::kMap;
  return sizes[handle] == bytes && sizes.emplace(address, bytes).second;
}

// Sets access or unmaps. False unless the range consists of whole mappings.
bool Cover(uint64_t address, uint64_t bytes, bool unmap) {
  const std::lock_guard hold(sizes_lock);
  const uint64_t end = address + bytes;
  auto entry = sizes.find(address);
  while (address < end && entry != sizes.end() && entry->first == address) {
    address += entry->second;
    nanoseconds += unmap ? prices::kUnmap : prices::SetAccess(entry->second);
    entry = unmap ? sizes.erase(entry) : std::next(entry);
  }
  return address == end;
}

// Not an atomic addition, which would be most of a call's cost. A count that
// two threads race for may be low, but is never 0 by mistake.
void Count(std::atomic<uint64_t>& counter) {
  counter.store(counter.load(std::memory_order_relaxed) + 1,
                std::memory_order_relaxed);
}

}  // namespace

// Each has only the parameters up to the last that it uses.
#define CALL(name, effect, ...) \
  int name(__VA_ARGS__) {       \
    Count(calls);               \
    effect;                     \
    return 0;                   \
  }
#define NOTHING(name) CALL(name, {})
#define WAIT(name) CALL(name, Count(waits))
#define ANSWER(name, type, value) \
  CALL(name, *out = (value), std::add_pointer_t<type> out)

#pragma GCC visibility push(default)
extern "C" {

uint64_t hollow_calls() { return calls; }
uint64_t hollow_waits() { return waits; }
uint64_t hollow_driver_nanoseconds() { return nanoseconds; }

// clang-format off
NOTHING(cuInit)
ANSWER(cuDeviceGetCount, int, 1)
ANSWER(cuDeviceGet, int, 0)
ANSWER(cuDeviceGetAttribute, int, 1)
ANSWER(cuDevicePrimaryCtxRetain, uint64_t, 16)
NOTHING(cuDevicePrimaryCtxRelease_v2)
ANSWER(cuCtxGetCurrent, uint64_t, 16)
NOTHING(cuCtxPushCurrent_v2)
NOTHING(cuCtxPopCurrent_v2)
WAIT(cuCtxSynchronize)
CALL(cuGetErrorName, *name = "CUDA_ERROR_UNKNOWN", int, const char** name)

CALL(cuMemGetInfo_v2, *free = *total = kCapacity, size_t* free, size_t* total)
CALL(cuMemAlloc_v2, *out = Note(Reserve(bytes), bytes, prices::Malloc(bytes)), uint64_t* out, size_t bytes)
CALL(cuMemFree_v2, Count(waits); Drop(address, prices::Free), uint64_t address)
ANSWER(cuMemGetAllocationGranularity, size_t, kPage)
CALL(cuMemAddressReserve, *out = Reserve(bytes), uint64_t* out, size_t bytes)
NOTHING(cuMemAddressFree)
CALL(cuMemCreate, *out = Note(Reserve(0), bytes, prices::kCreate), uint64_t* out, size_t bytes)
CALL(cuMemRelease, Drop(handle, prices::Release), uint64_t handle)
CALL(cuMemMap, if (!Map(address, bytes, handle)) return 1, uint64_t address, size_t bytes, size_t, uint64_t handle)
CALL(cuMemUnmap, if (!Cover(address, bytes, true)) return 1, uint64_t address, size_t bytes)
CALL(cuMemSetAccess, if (!Cover(address, bytes, false)) return 1, uint64_t address, size_t bytes)

ANSWER(cuEventCreate, uint64_t, Reserve(0))
NOTHING(cuEventDestroy_v2)
NOTHING(cuEventRecord)
NOTHING(cuEventQuery)
WAIT(cuEventSynchronize)
NOTHING(cuStreamQuery)
NOTHING(cuStreamWaitEvent)
WAIT(cuStreamSynchronize)
CALL(cuStreamIsCapturing, *status = 0, void*, int* status)
NOTHING(cuThreadExchangeStreamCaptureMode)

ANSWER(cudaGetDeviceCount, int, 1)
ANSWER(cudaGetDevice, int, 0)
CALL(cudaGetDeviceProperties_v2, *out = {}, Properties* out)
CALL(cudaDeviceGetStreamPriorityRange, *least = *most = 0, int* least, int* most)
NOTHING(cudaSetDevice)
NOTHING(cudaGetLastError)
WAIT(cudaDeviceSynchronize)
CALL(cudaMemGetInfo, *free = *total = kCapacity, size_t* free, size_t* total)
CALL(cudaMalloc, *out = Note(Reserve(bytes), bytes, prices::Malloc(bytes)), uint64_t* out, size_t bytes)
CALL(cudaFree, Count(waits); Drop(address, prices::Free), uint64_t address)
CALL(cudaStreamIsCapturing, *status = 0, void*, int* status)
CALL(cudaStreamGetCaptureInfo_v2, *status = 0, void*, int* status)
NOTHING(cudaThreadExchangeStreamCaptureMode)
// clang-format on

}  // extern "C"
#pragma GCC visibility pop
