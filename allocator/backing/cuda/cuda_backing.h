#ifndef BFC_ALLOCATOR_BACKING_CUDA_CUDA_BACKING_H_
#define BFC_ALLOCATOR_BACKING_CUDA_CUDA_BACKING_H_

#include <memory>

#include "absl/status/statusor.h"
#include "allocator/backing/backing.h"

namespace bfc {

// The memory and streams of a CUDA device, in its primary context. The capacity
// is what is free on the device now. Fails if there is no driver or no such
// device.
absl::StatusOr<std::unique_ptr<Backing>> NewCudaBacking(int device);

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BACKING_CUDA_CUDA_BACKING_H_
