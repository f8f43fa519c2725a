#include "tests/cuda/timings.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <random>
#include <stdexcept>
#include <vector>

#include "allocator/allocator.h"
#include "allocator/backing/backing.h"
#include "allocator/backing/cuda/cuda_abi.h"
#include "allocator/options.h"
#include "tests/cuda/gpu.h"
#include "tests/cuda/work_functions.h"

namespace bfc::internal::cuda {
namespace {

struct Contender {
  std::function<DevicePointer(size_t)> allocate;
  std::function<void(DevicePointer)> free;
};

// Keeps 64 buffers of 1 KiB to 16 MiB, and replaces them at random.
double NanosecondsPerCall(const Contender& contender) {
  constexpr int kReplacements = 2000;
  std::mt19937 random(1);
  const auto allocate = [&] {
    return contender.allocate(size_t{1024} << random() % 15);
  };
  std::vector<DevicePointer> live(64);
  const auto start = std::chrono::steady_clock::now();
  std::ranges::generate(live, allocate);
  for (int i = 0; i < kReplacements; ++i) {
    DevicePointer& buffer = live[random() % live.size()];
    contender.free(buffer);
    buffer = allocate();
  }
  std::ranges::for_each(live, contender.free);
  const std::chrono::duration<double, std::nano> time =
      std::chrono::steady_clock::now() - start;
  return time.count() / (2 * (kReplacements + live.size()));
}

void PrintRow(const char* name, const Contender& contender) {
  const double first = NanosecondsPerCall(contender);
  std::array<double, 5> later;
  std::ranges::generate(later, [&] { return NanosecondsPerCall(contender); });
  std::ranges::sort(later);
  std::printf("%-24s %10.0f %14.0f\n", name, first, later[later.size() / 2]);
}

void PrintRowOfBfc(const char* name, std::optional<Stream> stream) {
  const auto allocator = NewAllocator({.backing = BackingKind::kCuda}).value();
  const auto allocate = [&](size_t bytes) {
    return OnDevice(
        allocator->Allocate({.bytes = bytes, .stream = stream}).value());
  };
  const auto free = [&](DevicePointer buffer) {
    const auto status = allocator->Deallocate(reinterpret_cast<void*>(buffer));
    if (!status.ok()) throw std::runtime_error(status.ToString());
  };
  PrintRow(name, {allocate, free});
}

}  // namespace

void PrintTimings() {
  Gpu gpu;
  StreamHandle stream = gpu.NewStream();
  char device[256] = "";
  gpu.Must(gpu.DeviceGetName(device, sizeof device, 0));
  std::printf("Nanoseconds per allocation or free on %s\n%-24s %10s %14s\n",
              device, "", "first pass", "later (median)");

  PrintRowOfBfc("bfc, on a stream", AsStream(stream));
  PrintRowOfBfc("bfc, no stream", std::nullopt);

  DevicePointer latest = 0;
  PrintRow("cuMemAlloc",
           {[&](size_t bytes) {
              gpu.Must(gpu.MemAlloc(&latest, bytes));
              return latest;
            },
            [&](DevicePointer buffer) { gpu.Must(gpu.MemFree(buffer)); }});

  // The driver's pool keeps its free memory, as bfc does.
  PoolHandle pool = nullptr;
  uint64_t keep = UINT64_MAX;
  gpu.Must(gpu.DeviceGetDefaultMemPool(&pool, 0));
  gpu.Must(gpu.MemPoolSetAttribute(pool, kPoolReleaseThreshold, &keep));
  PrintRow("cuMemAllocAsync",
           {[&](size_t bytes) {
              gpu.Must(gpu.MemAllocAsync(&latest, bytes, stream));
              return latest;
            },
            [&](DevicePointer buffer) {
              gpu.Must(gpu.MemFreeAsync(buffer, stream));
            }});
}

}  // namespace bfc::internal::cuda
