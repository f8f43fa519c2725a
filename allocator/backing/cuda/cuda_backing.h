#ifndef BFC_ALLOCATOR_BACKING_CUDA_CUDA_BACKING_H_
#define BFC_ALLOCATOR_BACKING_CUDA_CUDA_BACKING_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "allocator/backing/backing.h"

namespace bfc {

// The memory and streams of a CUDA device, in its primary context. The capacity
// is what is free on the device now. Fails if there is no driver or no such
// device.
absl::StatusOr<std::unique_ptr<Backing>> NewCudaBacking(int device);

// This handle means another stream on each thread, so work that one thread
// queued would look to the next like its own.
inline constexpr Stream kCudaStreamPerThread{2};
inline constexpr std::string_view kCudaStreamPerThreadRefusal =
    "cudaStreamPerThread is not one stream; create a stream and pass that";

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BACKING_CUDA_CUDA_BACKING_H_
