// What a driver with no card behind it says of its card. The defaults are an
// A100's.
#ifndef BFC_ADAPTERS_HOLLOW_CARD_H_
#define BFC_ADAPTERS_HOLLOW_CARD_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace bfc::hollow {

struct Card {
  const char* name = "stand-in (not a GPU)";
  int count = 1;
  int capability = 80;
  int multiprocessors = 108;
  int cuda_version = 12090;

  // CUDA's limits for a multiprocessor of this capability.
  bool IsLarge() const { return capability % 10 == 0 && capability < 120; }
  int Threads() const { return IsLarge() ? 2048 : IsTuring() ? 1024 : 1536; }
  int Blocks() const { return IsLarge() ? 32 : capability < 89 ? 16 : 24; }
  int SharedBytes() const {
    if (IsLarge()) return (capability == 80 ? 164 : 228) << 10;
    return (IsTuring() ? 64 : 100) << 10;
  }
  int SharedBytesOfBlock() const {
    return SharedBytes() - (IsTuring() ? 0 : 1024);
  }
  bool IsTuring() const { return capability == 75; }
};

// Each driver defines this.
const Card& TheCard();

// cudaDeviceProp, from which CUDA 13 dropped some fields.
// tests/pytorch_cuda/run checks both layouts.
template <int kCuda>
struct DeviceProperties {
  DeviceProperties(const Card& card, size_t bytes)
      : total_bytes(bytes),
        major(card.capability / 10),
        minor(card.capability % 10),
        multiprocessors(card.multiprocessors),
        threads_per_multiprocessor(card.Threads()),
        shared_bytes_per_multiprocessor(card.SharedBytes()),
        shared_bytes_per_block_on_request(card.SharedBytesOfBlock()),
        blocks_per_multiprocessor(card.Blocks()) {
    std::string_view(card.name).copy(name, sizeof(name) - 1);
  }

  char name[256] = {};
  char identity[32] = {};
  size_t total_bytes;
  size_t shared_bytes_per_block = 48 << 10;
  int registers_per_block = 65536;
  int warp_size = 32;
  size_t pitch = 0;
  int threads_per_block = 1024;
  int block_shape[3] = {1024, 1024, 64};
  int grid_shape[3] = {INT32_MAX, 65535, 65535};
  size_t constant_bytes = 0;
  int major;
  int minor;
  int textures[kCuda == 12 ? 5 : 4] = {};
  int multiprocessors;
  int surfaces_and_bus[kCuda == 12 ? 56 : 52] = {};
  int l2_cache_bytes = 40 << 20;
  int persisting_l2_bytes = 0;
  int threads_per_multiprocessor;
  int cache_features[3] = {};
  size_t shared_bytes_per_multiprocessor;
  int registers_per_multiprocessor = 65536;
  int memory_features[kCuda == 12 ? 11 : 9] = {};
  size_t shared_bytes_per_block_on_request;
  int host_features[2] = {};
  int blocks_per_multiprocessor;
  int rest[79] = {};
};

// The driver and the runtime number these alike.
inline int AttributeValue(const Card& card, int attribute) {
  const DeviceProperties<12> properties(card, 0);
  const int values[][2] = {{1, properties.threads_per_block},
                           {5, properties.grid_shape[0]},
                           {6, properties.grid_shape[1]},
                           {7, properties.grid_shape[2]},
                           {8, 48 << 10},
                           {10, properties.warp_size},
                           {12, properties.registers_per_block},
                           {16, card.multiprocessors},
                           {38, properties.l2_cache_bytes},
                           {39, card.Threads()},
                           {75, properties.major},
                           {76, properties.minor},
                           {81, card.SharedBytes()},
                           {97, card.SharedBytesOfBlock()}};
  for (const auto& [number, value] : values) {
    if (number == attribute) return value;
  }
  return 0;
}

// The start of cudaFuncAttributes.
struct KernelAttributes {
  // PyTorch has no code of its own for 8.9, and CUB refuses a version that it
  // was not compiled for.
  explicit KernelAttributes(const Card& card)
      : ptx_version(card.capability == 89 ? 86 : card.capability),
        binary_version(ptx_version) {}

  size_t static_bytes[3] = {};
  int threads_per_block = 1024;
  int registers = 32;
  int ptx_version;
  int binary_version;
  int rest[4] = {};
};

}  // namespace bfc::hollow

#endif  // BFC_ADAPTERS_HOLLOW_CARD_H_
