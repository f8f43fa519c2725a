// PyTorch's DeviceStats for one device, worked out when they are read.
#ifndef BFC_GLUE_TORCH_CUDA_STATISTICS_H_
#define BFC_GLUE_TORCH_CUDA_STATISTICS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "block.h"

namespace bfc::glue {

inline size_t Current(const StatArray& stat) { return stat[kAll].current; }

// Calls `use` with the bytes reserved by each private pool, if this release of
// PyTorch has such a table.
void WithPoolTable(auto& stats, auto use) {
  if constexpr (requires { stats.reserved_bytes_by_private_pools; }) {
    use(stats.reserved_bytes_by_private_pools);
  }
}

// The blocks are counted in the library. This adds what changes seldom: the
// memory reserved, all of which is "large", and the failures. Thread-safe, and
// it calls nothing under its lock.
class Statistics {
 public:
  explicit Statistics(Tensors* tensors) : tensors_(tensors) {
    own_.max_split_size = -1;
  }

  void Reserve(int64_t bytes, bool is_segment, bfc_pool pool) {
    const std::lock_guard lock(mutex_);
    ++(bytes > 0 ? own_.num_device_alloc : own_.num_device_free);
    Change(own_.reserved_bytes, bytes);
    if (is_segment) Change(own_.segment, bytes > 0 ? 1 : -1);
    if (pool == kCommonPool) return;
    Change(by_pool_[pool], bytes);
    if (Current(by_pool_[pool]) == 0) by_pool_.erase(pool);
  }

  void Increment(int64_t DeviceStats::* counter) {
    const std::lock_guard lock(mutex_);
    ++(own_.*counter);
  }

  // Free blocks in regions that are partly in use. They are counted only when
  // asked for, as doing so at each call would need a second free list.
  void CountInactiveSplits(const std::vector<SegmentInfo>& segments) {
    int64_t count = 0;
    int64_t bytes = 0;
    for (const SegmentInfo& segment : segments) {
      if (segment.active_size == 0) continue;
      count += std::ranges::count(segment.blocks, false, &BlockInfo::active);
      bytes += segment.total_size - segment.active_size;
    }
    const std::lock_guard lock(mutex_);
    Change(own_.inactive_split, count - own_.inactive_split[kAll].current);
    Change(own_.inactive_split_bytes,
           bytes - own_.inactive_split_bytes[kAll].current);
  }

  // `id_of` gives PyTorch's name for a private pool.
  DeviceStats Read(auto id_of) {
    Counts counts;
    bfc_python_tensors_read(tensors_, counts);
    const std::lock_guard lock(mutex_);
    DeviceStats stats = own_;
    Copy(counts.live[kBlocks], stats.allocation);
    Copy(counts.live[kBytes], stats.allocated_bytes);
    Copy(counts.active[kBlocks], stats.active);
    Copy(counts.active[kBytes], stats.active_bytes);
    Copy(counts.active[kRequestedBytes], stats.requested_bytes);
    WithPoolTable(stats, [&](auto& table) {
      for (const auto& [pool, bytes] : by_pool_) table[id_of(pool)] = bytes;
    });
    return stats;
  }

  void ResetPeaks() {
    bfc_python_tensors_reset_peaks(tensors_);
    const std::lock_guard lock(mutex_);
    ForEachStat(&Stat::reset_peak);
  }

  void ResetTotals() {
    bfc_python_tensors_reset_totals(tensors_);
    const std::lock_guard lock(mutex_);
    ForEachStat(&Stat::reset_accumulated);
    own_.num_alloc_retries = own_.num_ooms = own_.num_sync_all_streams = 0;
    own_.num_device_alloc = own_.num_device_free = 0;
  }

 private:
  static void Change(StatArray& stat, int64_t amount) {
    for (const SizeClass size_class : {kAll, kLarge}) {
      amount > 0 ? stat[size_class].increase(amount)
                 : stat[size_class].decrease(-amount);
    }
  }

  static void Copy(const std::array<Count, kSizeClasses>& from, StatArray& to) {
    for (const SizeClass size_class : {kAll, kSmall, kLarge}) {
      const auto [current, peak, allocated, freed] = from[size_class];
      to[size_class] = {current, peak, allocated, freed};
    }
  }

  void ForEachStat(void (Stat::*change)()) {
    const auto apply = [&](StatArray& array) {
      for (Stat& stat : array) (stat.*change)();
    };
    for (StatArray* array :
         {&own_.reserved_bytes, &own_.segment, &own_.inactive_split,
          &own_.inactive_split_bytes}) {
      apply(*array);
    }
    for (auto& [pool, array] : by_pool_) apply(array);
  }

  Tensors* const tensors_;
  std::mutex mutex_;
  DeviceStats own_;
  std::map<bfc_pool, StatArray> by_pool_;
};

// What the trace of PyTorch's own allocator does not tell of its memory. The
// sum of two peaks is only an upper bound on the peak of the sum.
inline void AddUntraced(const DeviceStats& stock, DeviceStats& sum) {
  for (const auto array :
       {&DeviceStats::inactive_split, &DeviceStats::inactive_split_bytes}) {
    for (const SizeClass size_class : {kAll, kSmall, kLarge}) {
      for (const auto field :
           {&Stat::current, &Stat::peak, &Stat::allocated, &Stat::freed}) {
        (sum.*array)[size_class].*field += (stock.*array)[size_class].*field;
      }
    }
  }
  sum.num_alloc_retries += stock.num_alloc_retries;
  WithPoolTable(stock, [&](const auto& from) {
    WithPoolTable(sum, [&](auto& to) { to.insert(from.begin(), from.end()); });
  });
}

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_STATISTICS_H_
