// Replaces PyTorch's CUDA allocator. It ships as source, and _torch_build.py
// compiles it against the user's own PyTorch, 2.8 or later.
#include <bfc/bfc.h>

#include <cstdint>

#include "torch_cuda/cuda_allocator.h"

namespace caching = c10::cuda::CUDACachingAllocator;
using CudaAllocator = bfc::glue::CudaAllocator<caching::CUDAAllocator>;

extern "C" {

// Once, before CUDA starts.
BFC_EXPORT void bfc_glue_back_cuda() {
  CudaAllocator::instance = new CudaAllocator(*caching::get());
  caching::allocator = CudaAllocator::instance;
  // torch.accelerator looks here instead.
  c10::SetAllocator(c10::kCUDA, CudaAllocator::instance, UINT8_MAX);
}

// For a device whose allocator was given no limit.
BFC_EXPORT void bfc_glue_follow_device(int device) {
  CudaAllocator::instance->FollowDevice(static_cast<c10::DeviceIndex>(device));
}

}  // extern "C"
