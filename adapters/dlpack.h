// Lends tensors to other frameworks without a copy.
//
// The export holds a reference to the buffer, and so to its allocator, until
// the consumer calls its deleter, once and on any thread. DLPack has no blocked
// layouts and no scales, so tensors that have them are refused.
#ifndef BFC_ADAPTERS_DLPACK_H_
#define BFC_ADAPTERS_DLPACK_H_

#include <dlpack/dlpack.h>

#include <cstdint>

#include "absl/status/statusor.h"
#include "tensor/tensor_buffer.h"

namespace bfc {

// Whether a quantized tensor may go without its scales. The consumer then sees
// the stored values, and the caller must hand it the scales some other way.
enum class Quantized { kRefuse, kExportStoredValues };

// `flags` may be DLPACK_FLAG_BITMASK_READ_ONLY.
absl::StatusOr<DLManagedTensorVersioned*> ToDLPack(
    TensorBuffer buffer, uint64_t flags = 0,
    Quantized quantized = Quantized::kRefuse);

// For consumers that predate DLPack 1.0.
absl::StatusOr<DLManagedTensor*> ToLegacyDLPack(
    TensorBuffer buffer, Quantized quantized = Quantized::kRefuse);

}  // namespace bfc

#endif  // BFC_ADAPTERS_DLPACK_H_
