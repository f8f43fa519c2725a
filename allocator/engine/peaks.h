#ifndef BFC_ALLOCATOR_ENGINE_PEAKS_H_
#define BFC_ALLOCATOR_ENGINE_PEAKS_H_

#include <algorithm>
#include <span>

#include "allocator/base/units.h"
#include "allocator/core/usage.h"

namespace bfc::internal {

struct Shard;

struct Totals {
  Bytes bytes_in_use{};
  Bytes requested_bytes{};
};

// What one shard may have out before the whole allocator could be at a peak.
struct PeakBudget : Totals {
  // With `more`, if it were allocated too.
  bool IsExceededBy(const Usage& usage, Totals more = {}) const {
    return usage.bytes_in_use + more.bytes_in_use > bytes_in_use ||
           usage.requested_bytes + more.requested_bytes > requested_bytes;
  }
  // For a lone shard, whose budget is the peak itself.
  void RaiseTo(const Usage& usage) {
    bytes_in_use = std::max(bytes_in_use, usage.bytes_in_use);
    requested_bytes = std::max(requested_bytes, usage.requested_bytes);
  }
};

// The peaks of all shards together, exact with no shared counter. The shards'
// budgets add up to no more than the peaks so far, so no peak can be passed
// until a budget is. Requires all shards' locks.
class Peaks {
 public:
  // Brings the peaks up to date, and shares out what is left below them.
  // `rising`, if not null, gets most.
  Totals Settle(std::span<Shard* const> shards, const Shard* rising = nullptr);
  void Reset(std::span<Shard* const> shards);
  // As of the last Settle(). Any one shard's lock is enough.
  const Totals& settled() const { return peaks_; }

 private:
  Totals peaks_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_PEAKS_H_
