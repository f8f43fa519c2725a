// Describes an image, and copies it into a blocked, quantized buffer.
#include <cstdint>
#include <iostream>
#include <memory>
#include <span>
#include <vector>

#include "adapters/create.h"
#include "tensor/memory_descriptor.h"
#include "tensor/reorder.h"
#include "tensor/tensor_buffer.h"

int main() {
  using bfc::MemoryDescriptor;
  const auto plain = MemoryDescriptor::Heap({1, 3, 224, 224}, "nchw").value();
  const auto blocked = plain.ToNative().WithLayout("nChw8c").value();
  std::cout << blocked << ": " << blocked.real_size() << " elements, "
            << blocked.size_bytes() << " bytes\n";

  const auto quantized =
      MemoryDescriptor::Native(plain.shape(), "nChw8c", bfc::ElementType::kS8)
          .value()
          .WithQuantization({.mask = 0b10, .scales = {10, 20, 400}})
          .value();
  const std::shared_ptr allocator = bfc::CreateAllocator().value();
  const auto buffer = bfc::TensorBuffer::Allocate(allocator, quantized).value();
  const std::vector<float> image(plain.real_size(), 0.5F);
  const absl::Status copied = bfc::Reorder(
      plain, std::as_bytes(std::span(image)), quantized, buffer.bytes());
  if (!copied.ok()) return 1;

  std::cout << quantized << " starts";
  for (const int8_t value : std::span(static_cast<int8_t*>(buffer.data()), 8)) {
    std::cout << ' ' << +value;
  }
  std::cout << '\n';
}
