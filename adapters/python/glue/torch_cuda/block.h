// The vocabulary of the CUDA glue.
#ifndef BFC_GLUE_TORCH_CUDA_BLOCK_H_
#define BFC_GLUE_TORCH_CUDA_BLOCK_H_

#include <bfc/bfc.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "../out_of_memory.h"

namespace bfc::glue {

// These have moved from one namespace to the other between releases.
using namespace c10::cuda::CUDACachingAllocator;
using namespace c10::CachingDeviceAllocator;

using PoolId = decltype(SegmentInfo::owner_private_pool_id);
using Stack = std::shared_ptr<c10::GatheredContext>;

inline constexpr bfc_pool kCommonPool = 0;
// PyTorch's blocks start at multiples of this, and are counted in them.
inline constexpr size_t kBlockUnit = 512;

struct Block {
  size_t requested_bytes = 0;
  cudaStream_t stream = nullptr;
  bfc_pool pool = kCommonPool;
  Stack stack;
  std::vector<c10::cuda::CUDAStream> other_streams;  // From record_stream.

  size_t bytes() const { return RoundUp(requested_bytes, kBlockUnit); }
};

inline uintptr_t AddressOf(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_BLOCK_H_
