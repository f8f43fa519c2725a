// Describes a buffer before and after it is shared.
#include <iostream>
#include <memory>
#include <vector>

#include "adapters/create.h"
#include "proto/memory_log.pb.h"
#include "tensor/description.h"

int main() {
  const std::shared_ptr allocator =
      bfc::CreateAllocator("backing=simulated,name=pool").value();
  const auto bias = bfc::MemoryDescriptor::Native({250}, "x").value();
  const auto buffer = bfc::TensorBuffer::Allocate(allocator, bias).value();
  std::cout << bfc::DescribeAllocation(buffer).ShortDebugString() << '\n';

  const std::vector<bfc::TensorBuffer> inputs = {buffer};
  std::cout << bfc::DescribeAllocation(buffer).ShortDebugString() << '\n';
}
