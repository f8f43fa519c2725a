// The settings of PyTorch's caching allocator that decide placement.
#ifndef BFC_ALLOCATOR_BASE_PYTORCH_SETTINGS_H_
#define BFC_ALLOCATOR_BASE_PYTORCH_SETTINGS_H_

#include <array>
#include <cstdint>
#include <optional>

namespace bfc {

// Named as in PYTORCH_CUDA_ALLOC_CONF. `expandable_segments` is Growth::kPaged.
struct PyTorchSettings {
  std::optional<uint64_t> max_split_size_mb;
  // Default: `large_segment_size_mb`.
  std::optional<uint64_t> max_non_split_rounding_mb;
  uint64_t large_segment_size_mb = 20;
  // Entry i is for requests from 2^i to 2^(i+1) MiB; the ends take all beyond.
  std::array<uint32_t, 16> roundup_power2_divisions = {};
  // As in PyTorch, it does nothing unless the fraction is below 1.
  double garbage_collection_threshold = 0;
  // The share of the limit that may be held.
  double per_process_memory_fraction = 1;

  bool operator==(const PyTorchSettings&) const = default;
};

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BASE_PYTORCH_SETTINGS_H_
