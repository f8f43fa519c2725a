#ifndef BFC_ALLOCATOR_BASE_STATS_H_
#define BFC_ALLOCATOR_BASE_STATS_H_

#include <cstdint>

namespace bfc {

// One consistent reading of a whole allocator.
// requested_bytes <= bytes_in_use <= pool_bytes <= limit_bytes.
struct Stats {
  uint64_t allocations = 0;  // That succeeded.
  uint64_t frees = 0;
  uint64_t failed_allocations = 0;

  uint64_t requested_bytes = 0;  // What live buffers asked for.
  uint64_t bytes_in_use = 0;     // Their chunks, padding included.
  uint64_t pool_bytes = 0;       // Held from the backing.
  uint64_t limit_bytes = 0;
  uint64_t pending_bytes = 0;  // Freed, but a stream may still be using them.
  uint64_t largest_free_bytes = 0;

  // Since the start, or the last ResetPeaks().
  uint64_t peak_requested_bytes = 0;
  uint64_t peak_bytes_in_use = 0;
  uint64_t peak_pool_bytes = 0;
  uint64_t largest_alloc_size = 0;

  // Running totals for paged growth; otherwise 0.
  uint64_t page_size = 0;
  uint64_t pages_committed = 0;
  uint64_t pages_released = 0;
  uint64_t pages_moved = 0;

  uint64_t metadata_bytes = 0;  // Host memory spent on bookkeeping.
  uint64_t shards = 0;          // Those that exist so far.

  bool operator==(const Stats&) const = default;
};

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BASE_STATS_H_
