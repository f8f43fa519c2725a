// Describes buffers in TensorFlow's terms.
#ifndef BFC_TENSOR_DESCRIPTION_H_
#define BFC_TENSOR_DESCRIPTION_H_

#include <string>

#include "absl/status/statusor.h"
#include "allocator/allocation.h"
#include "allocator/allocator.h"
#include "tensor/memory_descriptor.h"
#include "tensor/tensor_buffer.h"

namespace bfc {

// In proto/memory_log.pb.h.
class AllocationDescription;
class TensorDescription;

// A tensor without elements has no size, id or pointer.
AllocationDescription DescribeAllocation(const TensorBuffer& buffer);

// Of any live buffer. Nothing counts the references to a bare pointer, so
// `has_single_reference` is false.
absl::StatusOr<AllocationDescription> DescribeAllocation(
    const Allocator& allocator, const void* pointer);

// The type and logical shape, with the allocation.
TensorDescription DescribeTensor(const TensorBuffer& buffer);

namespace internal {
// Protobuf refuses a string that is not UTF-8.
std::string NameInMessages(const Allocator& allocator);

// For observers, which may not call the allocator.
TensorDescription DescribeNewTensor(const MemoryDescriptor& descriptor,
                                    const Allocation& allocation,
                                    const std::string& allocator_name);
}  // namespace internal
}  // namespace bfc

#endif  // BFC_TENSOR_DESCRIPTION_H_
