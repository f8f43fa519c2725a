// Prints the chunks of a pool with one live buffer.
#include <iostream>

#include "adapters/create.h"
#include "adapters/dump.h"
#include "allocator/op_scope.h"
#include "proto/memory_dump.pb.h"

int main() {
  const auto allocator =
      bfc::CreateAllocator("backing=simulated,growth=fixed,limit=1MiB").value();
  const bfc::OpScope scope("conv1", /*step_id=*/7);
  if (!allocator->Allocate(1000).ok()) return 1;

  const bfc::MemoryDump dump = bfc::DumpOf(*allocator);
  for (const bfc::MemChunk& chunk : dump.chunk()) {
    std::cout << chunk.ShortDebugString() << '\n';
  }
}
