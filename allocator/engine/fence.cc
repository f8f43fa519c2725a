#include "allocator/engine/fence.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "allocator/backing/backing.h"
#include "allocator/base/units.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/shard_set.h"
#include "allocator/streams/pending_frees.h"

namespace bfc::internal {
namespace {

// Other threads may free for ever, and a device may fail for ever.
constexpr int kMostWaits = 3;

}  // namespace

Fence::~Fence() {
  if (counted_) End(ShardSet::AllLocked(shards_));
}

bool Fence::Begin(const ShardSet::AllLocked&) {
  const Device& device = shared_.device;
  if (!device.has_streams() || device.capturing()) return false;
  if (++rounds_ > kMostWaits ||
      std::ranges::none_of(shards_.all(), [](Shard* shard) {
        return shard->locked_heap().safety.IsUnfenced();
      })) {
    return false;
  }
  counts_.clear();
  for (Shard* shard : shards_.all()) {
    counts_.push_back(shard->locked_heap().safety.counts());
  }
  if (!counted_) CountWaiter(+1);
  return true;
}

void Fence::Wait() { finished_ = shared_.device.events().SynchronizeAll(); }

void Fence::Apply(const ShardSet::AllLocked&) {
  if (!std::exchange(finished_, false)) return;

  for (size_t index = 0; index < counts_.size(); ++index) {
    Heap& heap = shards_.all()[index]->locked_heap();
    heap.safety.Fenced(counts_[index]);
    heap.Unpark();
  }
  covered_all_ = true;
}

void Fence::End(const ShardSet::AllLocked&) {
  if (counted_) CountWaiter(-1);
}

void Fence::CountWaiter(int change) {
  counted_ = change > 0;
  shared_.waiters += change;
  for (Shard* shard : shards_.all()) {
    shard->locked_heap().UpdateFastPath();
    shard->locked_heap().Unpark();
  }
}

}  // namespace bfc::internal
