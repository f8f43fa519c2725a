// One device's memory as PyTorch tells of it: statistics, history, the
// profiler's events and snapshots. It decides nothing.
#ifndef BFC_GLUE_TORCH_CUDA_LEDGER_H_
#define BFC_GLUE_TORCH_CUDA_LEDGER_H_

#include <c10/util/flat_hash_map.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "block.h"
#include "history.h"
#include "pools.h"
#include "segments.h"
#include "statistics.h"

namespace bfc::glue {

// Not thread-safe, but for what the allocator tells it.
class Ledger {
 public:
  Ledger(c10::DeviceIndex device, History& history, const Pools& pools)
      : device_(device), history_(history), pools_(pools) {
    stats_.max_split_size = -1;
  }

  void Watch(bfc_allocator* allocator) {
    segments_ = Segments(StatsOf(allocator).page_size != 0);
    Check(bfc_watch_memory(allocator, &Hear, this) == BFC_OK);
  }

  // Enters what the allocator has done since the last call.
  void CatchUp(const Stack& stack) {
    if (!has_news_.load(std::memory_order_acquire)) return;
    std::vector<Change> changes;
    {
      const std::lock_guard lock(news_mutex_);
      changes.swap(news_);
      has_news_ = false;
    }
    for (const Change& change : changes) Enter(change, stack);
  }

  void Allocated(void* pointer, Block block) {
    CatchUp(block.stack);
    const SizeClass size_class = ClassOf(block);
    Raise(stats_.allocation, size_class, 1);
    Raise(stats_.active, size_class, 1);
    Raise(stats_.allocated_bytes, size_class, block.bytes());
    Raise(stats_.active_bytes, size_class, block.bytes());
    Raise(stats_.requested_bytes, size_class, block.requested_bytes);
    Trace(TraceEntry::ALLOC, pointer, block);
    Profile(pointer, static_cast<int64_t>(block.bytes()));
    live_.emplace(pointer, std::move(block));
  }

  // Call it before the allocator can hand out the address again. Returns the
  // other streams that have used the block, which must be live.
  std::vector<c10::cuda::CUDAStream> Freed(void* pointer, const Stack& stack) {
    const auto found = live_.find(pointer);
    Block block = std::move(found->second);
    live_.erase(found);
    if (stack != nullptr) block.stack = stack;
    Lower(stats_.allocation, ClassOf(block), 1);
    Lower(stats_.allocated_bytes, ClassOf(block), block.bytes());
    Trace(TraceEntry::FREE_REQUESTED, pointer, block);
    Profile(pointer, -static_cast<int64_t>(block.bytes()));
    if (block.other_streams.empty()) {
      Settled(pointer, block);
      return {};
    }
    return waiting_.emplace(pointer, std::move(block))
        .first->second.other_streams;
  }

  void Failed(const Block& request, size_t device_free_bytes) {
    CatchUp(request.stack);
    ++stats_.num_ooms;
    Trace(TraceEntry::OOM, device_free_bytes, request.bytes(), request.stream,
          request.pool, request.stack);
    c10::reportOutOfMemoryToProfiler(
        static_cast<int64_t>(request.bytes()), Current(stats_.allocated_bytes),
        Current(stats_.reserved_bytes), {c10::kCUDA, device_});
  }

  Block* Find(const void* pointer) {
    const auto found = live_.find(const_cast<void*>(pointer));
    return found == live_.end() ? nullptr : &found->second;
  }

  std::vector<std::pair<void*, Block>> LiveIn(bfc_pool pool) const {
    std::vector<std::pair<void*, Block>> blocks;
    for (const auto& entry : live_) {
      if (entry.second.pool == pool) blocks.push_back(entry);
    }
    std::ranges::sort(blocks, {}, &std::pair<void*, Block>::first);
    return blocks;
  }

  bool has_waiting_blocks() const { return !waiting_.empty(); }
  const Segments& segments() const { return segments_; }
  DeviceStats& stats() { return stats_; }

  std::vector<SegmentInfo> Describe() const {
    std::vector<Segments::PlacedBlock> blocks;
    for (const auto& [pointer, block] : live_) {
      blocks.push_back({AddressOf(pointer), &block, true});
    }
    for (const auto& [pointer, block] : waiting_) {
      blocks.push_back({AddressOf(pointer), &block, false});
    }
    return segments_.Describe(device_, std::move(blocks));
  }

  // Free blocks in regions that are partly in use. They are counted only when
  // asked for, as doing so at each call would need a second free list.
  void CountInactiveSplits() {
    if (segments_.paged()) return;
    size_t count = 0;
    size_t bytes = 0;
    for (const SegmentInfo& segment : Describe()) {
      if (segment.active_size == 0) continue;
      count += std::ranges::count(segment.blocks, false, &BlockInfo::active);
      bytes += segment.total_size - segment.active_size;
    }
    MoveTo(stats_.inactive_split, count);
    MoveTo(stats_.inactive_split_bytes, bytes);
  }

  void TraceSnapshot(const Stack& stack) {
    Trace(TraceEntry::SNAPSHOT, 0, Current(stats_.active_bytes), nullptr,
          kCommonPool, stack);
  }

 private:
  struct Change {
    void* address;
    size_t bytes;
    int kind;
    bfc_pool pool;
  };

  // The allocator holds its own lock here, on any thread, so this only queues.
  static void Hear(void* context, void* address, size_t bytes, int kind,
                   bfc_pool pool) {
    Ledger& ledger = *static_cast<Ledger*>(context);
    const std::lock_guard lock(ledger.news_mutex_);
    ledger.news_.push_back({address, bytes, kind, pool});
    ledger.has_news_ = true;
  }

  void Enter(const Change& change, const Stack& stack) {
    if (change.kind == BFC_MEMORY_HELD) {
      Held(change, stack);
    } else if (change.kind == BFC_MEMORY_RELEASED) {
      Released(change, stack);
    } else if (const auto found = waiting_.find(change.address);
               found != waiting_.end()) {
      const Block block = std::move(found->second);
      waiting_.erase(found);
      Settled(change.address, block);
    }
  }

  void Held(const Change& change, const Stack& stack) {
    const Segments::Segment segment = {change.bytes, change.pool,
                                       pools_.IdOf(change.pool),
                                       pools_.StreamOf(change.pool), stack};
    segments_.Add(AddressOf(change.address), segment);
    ++stats_.num_device_alloc;
    Count(&Raise, change.bytes, segment);
    Trace(
        segments_.paged() ? TraceEntry::SEGMENT_MAP : TraceEntry::SEGMENT_ALLOC,
        change, segment, stack);
  }

  void Released(const Change& change, const Stack& stack) {
    const Segments::Segment segment =
        segments_.Remove(AddressOf(change.address), change.bytes);
    ++stats_.num_device_free;
    Count(&Lower, change.bytes, segment);
    Trace(segments_.paged() ? TraceEntry::SEGMENT_UNMAP
                            : TraceEntry::SEGMENT_FREE,
          change, segment, stack);
  }

  void Count(decltype(&Raise) change, size_t bytes,
             const Segments::Segment& segment) {
    change(stats_.reserved_bytes, kLarge, bytes);
    if (!segments_.paged()) change(stats_.segment, kLarge, 1);
    if (segment.pool == kCommonPool) return;
    WithPoolTable(stats_, [&](auto& table) {
      change(table[segment.pool_id], kLarge, bytes);
      if (Current(table[segment.pool_id]) == 0) table.erase(segment.pool_id);
    });
  }

  void Settled(void* pointer, const Block& block) {
    const SizeClass size_class = ClassOf(block);
    Lower(stats_.active, size_class, 1);
    Lower(stats_.active_bytes, size_class, block.bytes());
    Lower(stats_.requested_bytes, size_class, block.requested_bytes);
    Trace(TraceEntry::FREE_COMPLETED, pointer, block);
  }

  void Trace(TraceEntry::Action action, uintptr_t address, size_t bytes,
             cudaStream_t stream, bfc_pool pool, const Stack& stack) {
    if (!history_.heard()) return;
    history_.Add({action, device_, address, bytes, stream, pools_.IdOf(pool)},
                 stack);
  }

  void Trace(TraceEntry::Action action, void* pointer, const Block& block) {
    Trace(action, AddressOf(pointer), block.requested_bytes, block.stream,
          block.pool, block.stack);
  }

  void Trace(TraceEntry::Action action, const Change& change,
             const Segments::Segment& segment, const Stack& stack) {
    Trace(action, AddressOf(change.address), change.bytes, segment.stream,
          segment.pool, stack != nullptr ? stack : segment.stack);
  }

  void Profile(void* pointer, int64_t bytes) const {
    c10::reportMemoryUsageToProfiler(
        pointer, bytes, Current(stats_.allocated_bytes),
        Current(stats_.reserved_bytes), {c10::kCUDA, device_});
  }

  const c10::DeviceIndex device_;
  History& history_;
  const Pools& pools_;
  DeviceStats stats_;
  Segments segments_;
  ska::flat_hash_map<void*, Block> live_;
  ska::flat_hash_map<void*, Block> waiting_;  // Freed; other streams use them.

  std::mutex news_mutex_;
  std::vector<Change> news_;
  std::atomic<bool> has_news_ = false;
};

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_LEDGER_H_
