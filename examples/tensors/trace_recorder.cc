// Records a trace to standard output, starting in the middle of a run.
#include "tensor/trace_recorder.h"

#include "adapters/create.h"
#include "allocator/op_scope.h"

int main() {
  const auto allocator = bfc::CreateAllocator().value();
  void* input = allocator->Allocate(4096).value();

  const auto recorder = bfc::TraceRecorder::Start(*allocator, "-").value();
  const bfc::OpScope scope("conv1", /*step_id=*/7);
  if (!allocator->Allocate(1000, /*alignment=*/4096).ok()) return 1;
  if (!allocator->Deallocate(input).ok()) return 1;
  return recorder->Close().ok() ? 0 : 1;
}
