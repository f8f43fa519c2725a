// The memory that an allocator holds, as PyTorch's segments.
#ifndef BFC_GLUE_TORCH_CUDA_SEGMENTS_H_
#define BFC_GLUE_TORCH_CUDA_SEGMENTS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <utility>
#include <vector>

#include "block.h"

namespace bfc::glue {

// A segment is a region or, if memory is paged, a whole run of one pool's
// pages: memory_viz expects an unmapped stretch to lie within one segment.
class Segments {
 public:
  struct Segment {
    size_t bytes;
    bfc_pool pool;
    PoolId pool_id;
    cudaStream_t stream;
    Stack stack;
  };
  struct PlacedBlock {
    uintptr_t address;
    const Block* block;
    bool allocated;  // Else it has been freed, and waits for another stream.
  };

  explicit Segments(bool paged = false) : paged_(paged) {}
  bool paged() const { return paged_; }

  void Add(uintptr_t address, Segment segment) {
    const auto added = by_address_.emplace(address, std::move(segment)).first;
    if (!paged_) return;
    AbsorbNext(added);
    if (added != by_address_.begin()) AbsorbNext(std::prev(added));
  }

  // The stretch lies within one segment. Returns what that was.
  Segment Remove(uintptr_t address, size_t bytes) {
    const auto [start, whole] = Holding(address);
    by_address_.erase(start);
    const auto keep = [&, &whole = whole](uintptr_t from, uintptr_t to) {
      if (from == to) return;
      by_address_.emplace(from, whole).first->second.bytes = to - from;
    };
    keep(start, address);
    keep(address + bytes, start + whole.bytes);
    return whole;
  }

  std::pair<uintptr_t, Segment> Holding(uintptr_t address) const {
    return *std::prev(by_address_.upper_bound(address));
  }

  // What lies between the blocks is free.
  std::vector<SegmentInfo> Describe(c10::DeviceIndex device,
                                    std::vector<PlacedBlock> blocks) const {
    std::ranges::sort(blocks, {}, &PlacedBlock::address);
    auto next = blocks.begin();
    std::vector<SegmentInfo> described;
    for (const auto& [start, segment] : by_address_) {
      SegmentInfo& info = described.emplace_back();
      info.device = device;
      info.address = start;
      info.stream = segment.stream;
      info.is_large = true;
      info.is_expandable = paged_;
      info.owner_private_pool_id = segment.pool_id;
      info.context_when_allocated = segment.stack;
      const uintptr_t end = start + segment.bytes;
      for (; next != blocks.end() && next->address < end; ++next) {
        AppendFreeUpTo(next->address, info);
        Append(*next, info);
      }
      AppendFreeUpTo(end, info);
    }
    return described;
  }

 private:
  using Map = std::map<uintptr_t, Segment>;

  void AbsorbNext(Map::iterator first) {
    const auto second = by_address_.find(first->first + first->second.bytes);
    if (second == by_address_.end()) return;
    if (second->second.pool != first->second.pool) return;
    first->second.bytes += second->second.bytes;
    by_address_.erase(second);
  }

  static void AppendFreeUpTo(uintptr_t end, SegmentInfo& info) {
    if (end <= info.address + info.total_size) return;
    const size_t bytes = end - info.address - info.total_size;
    info.blocks.push_back({.size = bytes});
    info.total_size += bytes;
  }

  static void Append(const PlacedBlock& placed, SegmentInfo& info) {
    const Block& block = *placed.block;
    info.blocks.push_back({.size = block.bytes(),
                           .requested_size = block.requested_bytes,
                           .allocated = placed.allocated,
                           .active = true,
                           .context_when_allocated = block.stack});
    info.total_size += block.bytes();
    info.active_size += block.bytes();
    info.requested_size += block.requested_bytes;
    if (placed.allocated) info.allocated_size += block.bytes();
  }

  bool paged_;
  Map by_address_;
};

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_SEGMENTS_H_
