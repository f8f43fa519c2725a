// Arithmetic on PyTorch's DeviceStats.
#ifndef BFC_GLUE_TORCH_CUDA_STATISTICS_H_
#define BFC_GLUE_TORCH_CUDA_STATISTICS_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "block.h"

namespace bfc::glue {

// The indices of a StatArray. bfc has no pool for small blocks: they are
// counted apart as PyTorch counts them, but all that is reserved is "large".
enum SizeClass : size_t { kAll, kSmall, kLarge };

inline SizeClass ClassOf(const Block& block) {
  return block.requested_bytes <= (1 << 20) ? kSmall : kLarge;
}

inline void Raise(StatArray& stat, SizeClass size_class, size_t amount) {
  stat[kAll].increase(amount);
  stat[size_class].increase(amount);
}

inline void Lower(StatArray& stat, SizeClass size_class, size_t amount) {
  stat[kAll].decrease(amount);
  stat[size_class].decrease(amount);
}

inline size_t Current(const StatArray& stat) { return stat[kAll].current; }

inline void MoveTo(StatArray& stat, size_t value) {
  const size_t current = Current(stat);
  value > current ? Raise(stat, kLarge, value - current)
                  : Lower(stat, kLarge, current - value);
}

inline constexpr std::array kStatArrays = {
    &DeviceStats::allocation,      &DeviceStats::segment,
    &DeviceStats::active,          &DeviceStats::inactive_split,
    &DeviceStats::allocated_bytes, &DeviceStats::reserved_bytes,
    &DeviceStats::active_bytes,    &DeviceStats::inactive_split_bytes,
    &DeviceStats::requested_bytes};
inline constexpr std::array kCounters = {
    &DeviceStats::num_alloc_retries, &DeviceStats::num_ooms,
    &DeviceStats::num_sync_all_streams, &DeviceStats::num_device_alloc,
    &DeviceStats::num_device_free};

// Calls `use` with the bytes reserved by each private pool, if this release of
// PyTorch has such a table.
void WithPoolTable(auto& stats, auto use) {
  if constexpr (requires { stats.reserved_bytes_by_private_pools; }) {
    use(stats.reserved_bytes_by_private_pools);
  }
}

inline void ForEachStat(DeviceStats& stats, void (Stat::*change)()) {
  for (const auto array : kStatArrays) {
    for (Stat& stat : stats.*array) (stat.*change)();
  }
  WithPoolTable(stats, [&](auto& table) {
    for (auto& [pool, array] : table) {
      for (Stat& stat : array) (stat.*change)();
    }
  });
}

inline void ResetPeaks(DeviceStats& stats) {
  ForEachStat(stats, &Stat::reset_peak);
}

inline void ResetTotals(DeviceStats& stats) {
  ForEachStat(stats, &Stat::reset_accumulated);
  for (const auto counter : kCounters) stats.*counter = 0;
}

// The sum of two peaks is only an upper bound on the peak of the sum.
inline void AddTo(DeviceStats& sum, const DeviceStats& part) {
  for (const auto array : kStatArrays) {
    for (const SizeClass size_class : {kAll, kSmall, kLarge}) {
      for (const auto field :
           {&Stat::current, &Stat::peak, &Stat::allocated, &Stat::freed}) {
        (sum.*array)[size_class].*field += (part.*array)[size_class].*field;
      }
    }
  }
  for (const auto counter : kCounters) sum.*counter += part.*counter;
  WithPoolTable(part, [&](const auto& from) {
    WithPoolTable(sum, [&](auto& to) { to.insert(from.begin(), from.end()); });
  });
}

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_STATISTICS_H_
