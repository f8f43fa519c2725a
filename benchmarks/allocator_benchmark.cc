// The C++ API, one call at a time. To compare with other allocators, see
// ./race.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "adapters/create.h"
#include "allocator/allocator.h"
#include "benchmark/benchmark.h"

namespace bfc {
namespace {

std::unique_ptr<Allocator> Simulated() {
  return CreateAllocator("backing=simulated").value();
}

// An allocator whose `count` live buffers of 1,024 bytes each border a hole.
std::unique_ptr<Allocator> WithHoles(int64_t count) {
  std::unique_ptr<Allocator> allocator = Simulated();
  std::vector<void*> holes(count);
  for (void*& hole : holes) {
    hole = allocator->Allocate(1024).value();
    allocator->Allocate(1024).value();
  }
  for (void* hole : holes) allocator->Deallocate(hole).IgnoreError();
  return allocator;
}

void AllocateAndFree(benchmark::State& state, Allocator& allocator) {
  for (auto _ : state) {
    benchmark::DoNotOptimize(
        allocator.Deallocate(allocator.Allocate(1536).value()));
  }
  state.SetItemsProcessed(2 * state.iterations());
}

void AllocateAndFreeAmongHoles(benchmark::State& state) {
  AllocateAndFree(state, *WithHoles(state.range(0)));
}
BENCHMARK(AllocateAndFreeAmongHoles)->Arg(0)->Arg(10'000)->Arg(1'000'000);

void AllocateAndFreeOnThreads(benchmark::State& state) {
  static const std::unique_ptr<Allocator> kShared = Simulated();
  AllocateAndFree(state, *kShared);
}
BENCHMARK(AllocateAndFreeOnThreads)->ThreadRange(1, 8)->UseRealTime();

void ReadStats(benchmark::State& state) {
  const std::unique_ptr<Allocator> allocator = WithHoles(state.range(0));
  for (auto _ : state) benchmark::DoNotOptimize(allocator->stats());
}
BENCHMARK(ReadStats)->Arg(0)->Arg(50'000);

void TakeSnapshot(benchmark::State& state) {
  const std::unique_ptr<Allocator> allocator = WithHoles(state.range(0) / 2);
  for (auto _ : state) benchmark::DoNotOptimize(allocator->Snapshot());
}
BENCHMARK(TakeSnapshot)->Arg(1000)->Arg(100'000)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace bfc
