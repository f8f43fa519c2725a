#ifndef BFC_ALLOCATOR_ENGINE_PEAKS_H_
#define BFC_ALLOCATOR_ENGINE_PEAKS_H_

#include <span>

#include "allocator/engine/commons.h"
#include "allocator/engine/shard.h"

namespace bfc::internal {

// The peaks of all shards together, exact with no shared counter. Each shard
// has an allowance, and those add up to no more than the peaks so far; so no
// peak can be passed until an allowance is. Requires all shards' locks.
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
