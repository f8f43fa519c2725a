#include "allocator/engine/peaks.h"

#include <algorithm>
#include <span>

#include "allocator/base/units.h"
#include "allocator/core/usage.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/shared_state.h"

namespace bfc::internal {
namespace {

void SettleOne(std::span<Shard* const> shards, const Shard* rising, Bytes& peak,
               Bytes Usage::* used, Bytes Totals::* allowed) {
  Bytes total{};
  for (Shard* shard : shards) total += shard->locked_heap().arena.usage().*used;
  // A shard that was alone has raised its own budget.
  peak = std::max({peak, total, shards[0]->locked_heap().peak_budget.*allowed});
  const Bytes left = peak - total;
  const Bytes bonus =
      rising != nullptr && shards.size() > 2 ? left / 2 : kNoBytes;
  for (Shard* shard : shards) {
    Heap& heap = shard->locked_heap();
    heap.peak_budget.*allowed = heap.arena.usage().*used +
                                (left - bonus) / shards.size() +
                                (shard == rising ? bonus : kNoBytes);
  }
}

}  // namespace

Totals Peaks::Settle(std::span<Shard* const> shards, const Shard* rising) {
  SettleOne(shards, rising, peaks_.bytes_in_use, &Usage::bytes_in_use,
            &Totals::bytes_in_use);
  SettleOne(shards, rising, peaks_.requested_bytes, &Usage::requested_bytes,
            &Totals::requested_bytes);
  return peaks_;
}

void Peaks::Reset(std::span<Shard* const> shards) {
  peaks_ = {};
  for (Shard* shard : shards) {
    shard->locked_heap().peak_budget = {};
    shard->locked_heap().arena.ResetLargestAllocation();
  }
  Settle(shards);
}

}  // namespace bfc::internal
