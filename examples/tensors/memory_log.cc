// Logs one step of one operator to standard output.
#include "tensor/memory_log.h"

#include <memory>

#include "adapters/create.h"
#include "allocator/op_scope.h"

int main() {
  const std::shared_ptr allocator =
      bfc::CreateAllocator("backing=simulated,name=pool").value();
  const auto log = bfc::MemoryLog::Create("-").value();
  if (!log->Watch(*allocator).ok()) return 1;

  log->LogStep(7, "train");
  {
    const bfc::OpScope scope("conv1", 7);
    const auto row = bfc::MemoryDescriptor::Native({250}, "x").value();
    const auto output = bfc::TensorBuffer::Allocate(allocator, row).value();
    void* scratch = allocator->Allocate(4096).value();
    if (!allocator->Deallocate(scratch).ok()) return 1;
    log->LogOutput(output, /*index=*/0);
  }  // The last reference to `output` goes.
  return log->Close().ok() ? 0 : 1;
}
