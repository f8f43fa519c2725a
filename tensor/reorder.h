// Copies a tensor to another layout, type or quantization of the same shape.
//
// The destination's padding becomes zero. Each value is multiplied by the
// destination's scale over the source's, a missing scale being 1, then rounded
// to nearest even. Integers saturate. A call that fails writes nothing.
#ifndef BFC_TENSOR_REORDER_H_
#define BFC_TENSOR_REORDER_H_

#include <cstddef>
#include <span>

#include "absl/status/status.h"
#include "tensor/memory_descriptor.h"
#include "tensor/tensor_buffer.h"

namespace bfc {

// The spans hold at least size_bytes() each, and do not overlap.
absl::Status Reorder(const MemoryDescriptor& from,
                     std::span<const std::byte> source,
                     const MemoryDescriptor& to,
                     std::span<std::byte> destination);

// Both must be in memory that the CPU can reach.
absl::Status Reorder(const TensorBuffer& source,
                     const TensorBuffer& destination);

}  // namespace bfc

#endif  // BFC_TENSOR_REORDER_H_
