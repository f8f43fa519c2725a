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
constexpr int kMostWaitsForAll = 3;
constexpr int kMostWaitsForOne = 1024;

}  // namespace

Fence::~Fence() {
  if (counted_) End(ShardSet::AllLocked(shards_));
}

bool Fence::Begin(const ShardSet::AllLocked&) {
  const Device& device = commons_.device;
  if (!device.has_streams() || device.capturing()) return false;
  ++rounds_;
  return device.lazy() ? BeginForAll() : BeginForOneStream();
}

bool Fence::BeginForAll() {
  if (rounds_ > kMostWaitsForAll ||
      std::ranges::none_of(shards_.all(), [](Shard* shard) {
        return shard->locked_heap().IsUnfenced();
      })) {
    return false;
  }
  counts_.clear();
  for (Shard* shard : shards_.all()) {
    counts_.push_back(shard->locked_heap().counts());
  }
  if (!counted_) CountWaiter(+1);
  return true;
}

// The one that holds most.
bool Fence::BeginForOneStream() {
  if (rounds_ > kMostWaitsForOne) return false;
  Bytes most{};
  for (Shard* shard : shards_.all()) {
    shard->locked_heap().pending.VisitMarks(
        [&](PendingFrees::Mark mark, Bytes at_stake) {
          if (at_stake <= most || Contains(hopeless_, mark.stream)) return;
          most = at_stake;
          marked_shard_ = shard;
          mark_ = std::move(mark);
        });
  }
  return most != kNoBytes;
}

void Fence::Wait() {
  StreamEvents& events = commons_.device.events();
  if (commons_.device.lazy()) {
    finished_ = events.SynchronizeAll();
    return;
  }
  finished_ = mark_.event ? events.Wait(*mark_.event)
                          : events.Synchronize(mark_.stream);
  mark_.event.reset();
  if (!finished_) hopeless_.push_back(mark_.stream);
}

void Fence::Apply(const ShardSet::AllLocked&) {
  if (!std::exchange(finished_, false)) return;
  if (!commons_.device.lazy()) {
    return marked_shard_->locked_heap().pending.Reach(mark_.stream,
                                                      mark_.stamp);
  }
  for (size_t index = 0; index < counts_.size(); ++index) {
    shards_.all()[index]->locked_heap().Fenced(counts_[index]);
  }
  covered_all_ = true;
}

void Fence::End(const ShardSet::AllLocked&) {
  if (counted_) CountWaiter(-1);
}

void Fence::CountWaiter(int change) {
  counted_ = change > 0;
  commons_.waiters += change;
  for (Shard* shard : shards_.all()) {
    shard->locked_heap().UpdateGate();
    shard->locked_heap().Unpark();
  }
}

}  // namespace bfc::internal
