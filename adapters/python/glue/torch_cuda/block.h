// The vocabulary of the CUDA glue.
#ifndef BFC_GLUE_TORCH_CUDA_BLOCK_H_
#define BFC_GLUE_TORCH_CUDA_BLOCK_H_

// As when PyTorch was built. Otherwise its header says that expandable segments
// are off, whatever the setting.
#define PYTORCH_C10_DRIVER_API_SUPPORTED 1

#include <bfc/bfc.h>
#include <c10/core/DeviceGuard.h>
#include <c10/cuda/CUDAAllocatorConfig.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include <cstddef>
#include <cstdint>
#include <memory>

#include "../out_of_memory.h"
#include "engine_calls.h"

namespace bfc::glue {

// These have moved from one namespace to the other between releases.
using namespace c10::cuda::CUDACachingAllocator;
using namespace c10::CachingDeviceAllocator;

using PoolId = decltype(SegmentInfo::owner_private_pool_id);
using Stack = std::shared_ptr<c10::GatheredContext>;

struct DeviceMemory {
  size_t free_bytes = 0;
  size_t total_bytes = 0;

  static DeviceMemory Of(c10::DeviceIndex device) {
    const c10::DeviceGuard guard({c10::kCUDA, device});
    DeviceMemory memory;
    C10_CUDA_CHECK(cudaMemGetInfo(&memory.free_bytes, &memory.total_bytes));
    return memory;
  }
};

inline uintptr_t AddressOf(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_BLOCK_H_
