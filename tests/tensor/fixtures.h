// What the tests of tensors and of their adapters share.
#ifndef BFC_TESTS_TENSOR_FIXTURES_H_
#define BFC_TESTS_TENSOR_FIXTURES_H_

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "adapters/create.h"
#include "tensor/memory_descriptor.h"
#include "tensor/tensor_buffer.h"

namespace bfc::fixtures {

inline std::shared_ptr<Allocator> MakeAllocator(
    std::string_view options = "limit=16MiB") {
  return CreateAllocator(options).value();
}

inline MemoryDescriptor Native(Dimensions shape, std::string_view layout,
                               ElementType type = ElementType::kF32) {
  return MemoryDescriptor::Native(std::move(shape), layout, type).value();
}

inline TensorBuffer MakeTensor(std::shared_ptr<Allocator> allocator,
                               MemoryDescriptor descriptor) {
  return TensorBuffer::Allocate(std::move(allocator), std::move(descriptor))
      .value();
}

// Empty if there was no error.
inline std::string ErrorText(const absl::Status& status) {
  return std::string(status.message());
}
template <typename T>
std::string ErrorText(const absl::StatusOr<T>& result) {
  return ErrorText(result.status());
}

}  // namespace bfc::fixtures

#endif  // BFC_TESTS_TENSOR_FIXTURES_H_
