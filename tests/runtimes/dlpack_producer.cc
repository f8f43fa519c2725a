// Hands tensorflow_test.py a 2x3 tensor that holds 0 to 5 in memory order.
#include <cstdint>
#include <memory>
#include <numeric>

#include "adapters/create.h"
#include "adapters/dlpack.h"

namespace {

const std::shared_ptr<bfc::Allocator>& Pool() {
  static const std::shared_ptr pool = bfc::CreateAllocator().value();
  return pool;
}

bfc::TensorBuffer Numbers(const char* layout) {
  const auto descriptor = bfc::MemoryDescriptor::Native({2, 3}, layout).value();
  auto buffer = bfc::TensorBuffer::Allocate(Pool(), descriptor).value();
  auto* numbers = static_cast<float*>(buffer.data());
  std::iota(numbers, numbers + descriptor.real_size(), 0);
  return buffer;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* dltensor_versioned(const char* layout) {
  return bfc::ToDLPack(Numbers(layout)).value();
}

void* dltensor(const char* layout) {
  return bfc::ToLegacyDLPack(Numbers(layout)).value();
}

uint64_t live_bytes() { return Pool()->stats().requested_bytes; }
}
#pragma GCC visibility pop
