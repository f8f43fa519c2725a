// What the recorder, the log and accounting cost, on and off; and layout
// copies.
#include <cstddef>
#include <memory>
#include <vector>

#include "adapters/create.h"
#include "benchmark/benchmark.h"
#include "tensor/accounting.h"
#include "tensor/memory_log.h"
#include "tensor/reorder.h"
#include "tensor/trace_recorder.h"

namespace bfc {
namespace {

using Attach = std::shared_ptr<void> (*)(Allocator&);

std::shared_ptr<void> Nothing(Allocator& /*allocator*/) { return nullptr; }

std::shared_ptr<void> Recorder(Allocator& allocator) {
  return TraceRecorder::Start(allocator, "/dev/null").value();
}

std::shared_ptr<void> Log(Allocator& allocator) {
  std::shared_ptr log = MemoryLog::Create("/dev/null").value();
  log->Watch(allocator).IgnoreError();
  return log;
}

std::shared_ptr<void> Accounting(Allocator& allocator) {
  return std::make_shared<Accountant>(allocator);
}

std::shared_ptr<void> AllThreeStopped(Allocator& allocator) {
  for (const Attach attach : {Recorder, Log, Accounting}) attach(allocator);
  return nullptr;
}

void AllocateAndFree(benchmark::State& state, Attach attach) {
  const auto allocator = CreateAllocator().value();
  const std::shared_ptr<void> observer = attach(*allocator);
  const OpScope scope("conv1", 7);
  for ([[maybe_unused]] auto iteration : state) {
    allocator->Deallocate(*allocator->Allocate(4096)).IgnoreError();
  }
}
BENCHMARK_CAPTURE(AllocateAndFree, never_on, Nothing);
BENCHMARK_CAPTURE(AllocateAndFree, turned_off, AllThreeStopped);
BENCHMARK_CAPTURE(AllocateAndFree, accountant, Accounting);
BENCHMARK_CAPTURE(AllocateAndFree, recorder, Recorder);
BENCHMARK_CAPTURE(AllocateAndFree, log, Log);

void ReorderFromNchw(benchmark::State& state, const char* layout,
                     ElementType type) {
  const auto from = MemoryDescriptor::Heap({8, 64, 56, 56}, "nchw").value();
  const auto to = MemoryDescriptor::Native(from.shape(), layout, type).value();
  const std::vector<float> source(from.real_size(), 1.5F);
  std::vector<std::byte> destination(to.size_bytes());
  for ([[maybe_unused]] auto iteration : state) {
    Reorder(from, std::as_bytes(std::span(source)), to, destination)
        .IgnoreError();
  }
  state.SetItemsProcessed(state.iterations() * from.element_count());
}
BENCHMARK_CAPTURE(ReorderFromNchw, nChw8c_f32, "nChw8c", ElementType::kF32);
BENCHMARK_CAPTURE(ReorderFromNchw, nhwc_s8, "nhwc", ElementType::kS8);
BENCHMARK_CAPTURE(ReorderFromNchw, nchw_f16, "nchw", ElementType::kF16);

}  // namespace
}  // namespace bfc
