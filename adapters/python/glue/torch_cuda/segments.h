// The memory that an allocator holds, as PyTorch's segments.
#ifndef BFC_GLUE_TORCH_CUDA_SEGMENTS_H_
#define BFC_GLUE_TORCH_CUDA_SEGMENTS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "block.h"

namespace bfc::glue {

inline void PushBlock(void* blocks, const Block& block) {
  static_cast<std::vector<Block>*>(blocks)->push_back(block);
}

// By address.
inline std::vector<Block> BlocksOf(Tensors* tensors, BlockState state) {
  std::vector<Block> blocks;
  bfc_python_tensors_walk(tensors, state, &PushBlock, &blocks);
  std::ranges::sort(blocks, {}, &Block::address);
  return blocks;
}

// A segment is a region or, if memory is paged, a whole run of one pool's
// pages: memory_viz expects an unmapped stretch to lie within one segment.
inline std::vector<Block> SegmentsOf(Tensors* tensors, bool paged) {
  std::vector<Block> stretches;
  bfc_python_tensors_walk_held(tensors, &PushBlock, &stretches);
  std::ranges::sort(stretches, {}, &Block::address);
  std::vector<Block> segments;
  for (const Block& next : stretches) {
    Block* const last = segments.empty() ? nullptr : &segments.back();
    if (paged && last != nullptr && last->pool == next.pool &&
        AddressOf(last->address) + last->requested_bytes ==
            AddressOf(next.address)) {
      last->requested_bytes += next.requested_bytes;
    } else {
      segments.push_back(next);
    }
  }
  return segments;
}

// Tiles a segment with blocks, from its start up. What lies between is free.
class SegmentTiler {
 public:
  SegmentTiler(SegmentInfo& info, size_t bytes)
      : info_(info), end_(info.address + bytes) {}

  uintptr_t end() const { return end_; }

  // Other threads go on between the walks, so a block may no longer fit.
  void Add(const Block& block, bool live, const Stack& stack) {
    const uintptr_t start = AddressOf(block.address);
    if (start < Filled() || start + block.requested_bytes > end_) return;
    AddFreeUpTo(start);
    const size_t bytes = std::min(block.bytes(), end_ - start);
    info_.blocks.push_back({.size = bytes,
                            .requested_size = block.requested_bytes,
                            .allocated = live,
                            .active = true,
                            .context_when_allocated = stack});
    info_.total_size += bytes;
    info_.active_size += bytes;
    info_.requested_size += block.requested_bytes;
    if (live) info_.allocated_size += bytes;
  }

  void Finish() { AddFreeUpTo(end_); }

 private:
  uintptr_t Filled() const { return info_.address + info_.total_size; }

  void AddFreeUpTo(uintptr_t address) {
    const size_t bytes = address - Filled();
    if (bytes == 0) return;
    info_.blocks.push_back({.size = bytes});
    info_.total_size += bytes;
  }

  SegmentInfo& info_;
  const uintptr_t end_;
};

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_SEGMENTS_H_
