// Tells PyTorch of one device's memory: statistics, history, the profiler's
// events and snapshots. It decides nothing, and its only record of blocks is
// their stacks, while the history takes them.
#ifndef BFC_GLUE_TORCH_CUDA_REPORTER_H_
#define BFC_GLUE_TORCH_CUDA_REPORTER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "block.h"
#include "history.h"
#include "pools.h"
#include "segments.h"
#include "statistics.h"

namespace bfc::glue {

// Not thread-safe, but for statistics() and what the allocators tell it.
class Reporter {
 public:
  Reporter(c10::DeviceIndex device, Tensors* tensors, History& history,
           const Pools& pools)
      : device_(device),
        tensors_(tensors),
        history_(history),
        pools_(pools),
        statistics_(tensors) {}

  void Watch(bfc_allocator* allocator, bool paged) {
    paged_ = paged;
    watching_ = true;
    bfc_python_tensors_attach(tensors_, allocator, &Hear, this);
  }

  // Counts what PyTorch's own allocator has done for this device.
  void HearOfStock(const TraceEntry& entry) {
    const auto bytes = static_cast<int64_t>(entry.size_);
    switch (entry.action_) {
      case TraceEntry::ALLOC:
        return bfc_python_tensors_count(tensors_, BlockState::kLive, bytes);
      case TraceEntry::FREE_REQUESTED:
        return bfc_python_tensors_count(tensors_, BlockState::kWaiting, bytes);
      case TraceEntry::FREE_COMPLETED:
        return bfc_python_tensors_count(tensors_, BlockState::kSettled, bytes);
      case TraceEntry::SEGMENT_ALLOC:
        return statistics_.Reserve(bytes, true, kCommonPool);
      case TraceEntry::SEGMENT_FREE:
        return statistics_.Reserve(-bytes, true, kCommonPool);
      case TraceEntry::OOM:
        return statistics_.Increment(&DeviceStats::num_ooms);
      default:
        return;
    }
  }

  Statistics& statistics() { return statistics_; }

  DeviceStats Stats() {
    return statistics_.Read([&](bfc_pool pool) { return pools_.IdOf(pool); });
  }

  // Traces what the allocator has done since the last call.
  void CatchUp(const Stack& stack) {
    std::vector<Change> changes;
    {
      const std::lock_guard lock(news_mutex_);
      changes.swap(news_);
    }
    for (const auto& [kind, block] : changes) {
      kind == BFC_MEMORY_SETTLED ? Settled(block)
                                 : Reserved(kind, block, stack);
    }
  }

  void Allocated(Block block, const Stack& stack) {
    CatchUp(stack);
    if (stack != nullptr &&
        bfc_python_tensors_find(tensors_, block.address, block)) {
      stacks_[block.id] = stack;
    }
    Trace(TraceEntry::ALLOC, block, stack);
    Profile(block, 1);
  }

  // Call it before the allocator can hand out the address again.
  void Freeing(const Block& block, const Stack& stack) {
    if (stack != nullptr) stacks_[block.id] = stack;
    Trace(TraceEntry::FREE_REQUESTED, block, StackOf(block));
    if (!block.shared) Settled(block);
  }

  void Freed(const Block& block, const Stack& stack) {
    Profile(block, -1);
    CatchUp(stack);
  }

  void Failed(Block request, const Stack& stack, size_t device_free_bytes) {
    CatchUp(stack);
    statistics_.Increment(&DeviceStats::num_ooms);
    request.address = reinterpret_cast<void*>(device_free_bytes);
    request.requested_bytes = request.bytes();
    Trace(TraceEntry::OOM, request, stack);
    const DeviceStats stats = Stats();
    c10::reportOutOfMemoryToProfiler(
        static_cast<int64_t>(request.bytes()), Current(stats.allocated_bytes),
        Current(stats.reserved_bytes), {c10::kCUDA, device_});
  }

  void TraceSnapshot(const Stack& stack) {
    Trace(TraceEntry::SNAPSHOT,
          {.requested_bytes = Current(Stats().active_bytes)}, stack);
  }

  void Trace(TraceEntry::Action action, const Block& block,
             const Stack& stack) {
    if (!history_.heard()) return;
    history_.Add(
        {action, device_, AddressOf(block.address), block.requested_bytes,
         static_cast<cudaStream_t>(block.stream), pools_.IdOf(block.pool)},
        stack);
  }

  Stack StackOf(const Block& block) const {
    const auto found = stacks_.find(block.id);
    return found == stacks_.end() ? nullptr : found->second;
  }

  // No release is heard of while the history is off.
  void ForgetSegmentStacks() { segment_stacks_.clear(); }

  std::vector<SegmentInfo> Describe() const {
    if (!watching_) return {};
    std::vector<std::pair<Block, bool>> blocks;
    for (const BlockState state : {BlockState::kLive, BlockState::kWaiting}) {
      for (const Block& block : BlocksOf(tensors_, state)) {
        blocks.emplace_back(block, state == BlockState::kLive);
      }
    }
    const auto address = [](const auto& each) {
      return AddressOf(each.first.address);
    };
    std::ranges::stable_sort(blocks, {}, address);
    auto next = blocks.begin();
    std::vector<SegmentInfo> described;
    for (const Block& segment : SegmentsOf(tensors_, paged_)) {
      SegmentTiler tiler(described.emplace_back(EmptyInfoOf(segment)),
                         segment.requested_bytes);
      for (; next != blocks.end() && address(*next) < tiler.end(); ++next) {
        tiler.Add(next->first, next->second, StackOf(next->first));
      }
      tiler.Finish();
    }
    return described;
  }

 private:
  struct Change {
    bfc_memory_change kind;
    Block block;
  };

  // The allocator holds its own lock here, on any thread, and a tracker may
  // call it; so the history has to wait for CatchUp().
  static void Hear(void* context, bfc_memory_change kind, const Block& block) {
    Reporter& self = *static_cast<Reporter*>(context);
    if (kind != BFC_MEMORY_SETTLED) {
      const auto bytes = static_cast<int64_t>(block.requested_bytes);
      self.statistics_.Reserve(kind == BFC_MEMORY_HELD ? bytes : -bytes,
                               !self.paged_, block.pool);
    }
    if (!self.history_.heard()) return;
    const std::lock_guard lock(self.news_mutex_);
    self.news_.push_back({kind, block});
  }

  void Settled(const Block& block) {
    Trace(TraceEntry::FREE_COMPLETED, block, StackOf(block));
    stacks_.erase(block.id);
  }

  void Reserved(bfc_memory_change kind, Block stretch, const Stack& stack) {
    stretch.stream = pools_.StreamOf(stretch.pool);
    const uintptr_t start = AddressOf(stretch.address);
    if (kind == BFC_MEMORY_HELD) {
      if (stack != nullptr) segment_stacks_[start] = stack;
      return Trace(paged_ ? TraceEntry::SEGMENT_MAP : TraceEntry::SEGMENT_ALLOC,
                   stretch, stack);
    }
    Trace(paged_ ? TraceEntry::SEGMENT_UNMAP : TraceEntry::SEGMENT_FREE,
          stretch, stack != nullptr ? stack : FirstStackIn(stretch));
    segment_stacks_.erase(
        segment_stacks_.lower_bound(start),
        segment_stacks_.lower_bound(start + stretch.requested_bytes));
  }

  Stack FirstStackIn(const Block& stretch) const {
    const uintptr_t start = AddressOf(stretch.address);
    const auto found = segment_stacks_.lower_bound(start);
    return found != segment_stacks_.end() &&
                   found->first < start + stretch.requested_bytes
               ? found->second
               : nullptr;
  }

  SegmentInfo EmptyInfoOf(const Block& segment) const {
    SegmentInfo info;
    info.device = device_;
    info.address = AddressOf(segment.address);
    info.stream = pools_.StreamOf(segment.pool);
    info.is_large = true;
    info.is_expandable = paged_;
    info.owner_private_pool_id = pools_.IdOf(segment.pool);
    info.context_when_allocated = FirstStackIn(segment);
    return info;
  }

  void Profile(const Block& block, int64_t sign) {
    if (!c10::memoryProfilingEnabled()) return;
    const DeviceStats stats = Stats();
    c10::reportMemoryUsageToProfiler(
        block.address, sign * static_cast<int64_t>(block.bytes()),
        Current(stats.allocated_bytes), Current(stats.reserved_bytes),
        {c10::kCUDA, device_});
  }

  const c10::DeviceIndex device_;
  Tensors* const tensors_;
  History& history_;
  const Pools& pools_;
  Statistics statistics_;
  bool watching_ = false;
  bool paged_ = false;
  std::unordered_map<uint64_t, Stack> stacks_;  // By Block::id.
  std::map<uintptr_t, Stack> segment_stacks_;

  std::mutex news_mutex_;
  std::vector<Change> news_;
};

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_REPORTER_H_
