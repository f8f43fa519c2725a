// Exports a tensor, and plays the consumer.
#include "adapters/dlpack.h"

#include <iostream>
#include <memory>

#include "adapters/create.h"

int main() {
  const std::shared_ptr allocator = bfc::CreateAllocator().value();
  const auto image =
      bfc::MemoryDescriptor::Native({1, 3, 4, 4}, "nhwc").value();
  DLManagedTensorVersioned* managed =
      bfc::ToDLPack(bfc::TensorBuffer::Allocate(allocator, image).value())
          .value();

  const DLTensor& tensor = managed->dl_tensor;
  std::cout << "strides";
  for (int d = 0; d < tensor.ndim; ++d) std::cout << ' ' << tensor.strides[d];
  managed->deleter(managed);
  std::cout << "; then " << allocator->stats().bytes_in_use << " bytes live\n";
}
