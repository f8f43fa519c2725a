// What kind of card the stand-in says it is: an A100, as far as callers look.
#ifndef BFC_TESTS_CUDA_STAND_IN_CARD_H_
#define BFC_TESTS_CUDA_STAND_IN_CARD_H_

#include <cstddef>
#include <cstdint>

namespace bfc::internal::cuda::stand_in {

inline constexpr int kCudaVersion = 12090;

// CUDA 12's cudaDeviceProp. tests/pytorch_cuda/run checks the layout.
struct DeviceProperties {
  char name[256] = "stand-in (not a GPU)";
  char identity[32] = {};
  size_t total_bytes = 0;
  size_t shared_bytes_per_block = 48 << 10;
  int registers_per_block = 65536;
  int warp_size = 32;
  size_t pitch = 0;
  int threads_per_block = 1024;
  int block_shape[3] = {1024, 1024, 64};
  int grid_shape[3] = {INT32_MAX, 65535, 65535};
  int clock_rate = 0;
  size_t constant_bytes = 0;
  int major = 8;
  int minor = 0;
  int textures[5] = {};
  int multiprocessors = 108;
  int surfaces_and_bus[56] = {};
  int l2_cache_bytes = 40 << 20;
  int persisting_l2_bytes = 0;
  int threads_per_multiprocessor = 2048;
  int cache_features[3] = {};
  size_t shared_bytes_per_multiprocessor = 164 << 10;
  int registers_per_multiprocessor = 65536;
  int memory_features[11] = {};
  size_t shared_bytes_per_block_on_request = 163 << 10;
  int host_features[2] = {};
  int blocks_per_multiprocessor = 32;
  int rest[79] = {};
};

// The driver and the runtime number these alike.
inline int AttributeValue(int attribute) {
  constexpr DeviceProperties kCard;
  switch (attribute) {
    case 1:
      return kCard.threads_per_block;
    case 5:
      return kCard.grid_shape[0];
    case 8:
      return kCard.shared_bytes_per_block;
    case 10:
      return kCard.warp_size;
    case 16:
      return kCard.multiprocessors;
    case 39:
      return kCard.threads_per_multiprocessor;
    case 75:
      return kCard.major;
    case 97:
      return kCard.shared_bytes_per_block_on_request;
    default:
      return 0;
  }
}

// The start of cudaFuncAttributes.
struct KernelAttributes {
  size_t static_bytes[3] = {};
  int threads_per_block = 1024;
  int registers = 32;
  int ptx_version = 80;
  int binary_version = 80;
  int rest[4] = {};
};

}  // namespace bfc::internal::cuda::stand_in

#endif  // BFC_TESTS_CUDA_STAND_IN_CARD_H_
