// The calls that miss fast_path.h and still need no shard's mutex: those for
// another of the thread's shards, those that are harder to place, and frees
// into another thread's shard.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <new>
#include <optional>

#include "allocator/base/allocation.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/heap_inline.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/sharded_engine.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

void* ShardedEngine::TryAllocate(size_t bytes, size_t alignment,
                                 std::optional<Stream> stream) {
  ThreadState& self = *this_thread.state;
  Shard* const shard = shards_.Find(shards_.KeyOf({.stream = stream}), self);
  if (shard == nullptr || !shard->lock.TryEnter(self)) return nullptr;
  Heap& heap = shard->heap;
  Address address = kNoAddress;
  if (heap.Serves(stream) && Bytes{alignment} <= kMaxBytes) {
    if (shard_of_thread[self.slot].load(std::memory_order_relaxed) != shard) {
      shard_of_thread[self.slot].store(shard, std::memory_order_release);
    }
    address = heap.TryAllocate(Bytes{bytes}, alignment, stream, self.label);
    if (address == kNoAddress) {
      address = heap.TryAllocateSlow({bytes, alignment, stream});
    }
  }
  return LeaveAndFinish(*shard, address);
}

Bytes ShardedEngine::TryFree(Address address, std::optional<Stream> stream) {
  ThreadState* const self = this_thread.state;
  if (self == nullptr) return kNoBytes;
  for (Shard* shard : shards_.all()) {
    if (!shard->hints.MayContain(address)) continue;
    Bytes freed{};
    if (shard->lock.TryEnter(*self)) {
      freed = shard->heap.TryFree(shard->heap.arena.LinkTo(address), stream);
      LeaveAndFinish(*shard, address);
    } else if (shard->resident.load(std::memory_order_relaxed) != self) {
      freed = shard->remote_frees.TryPost(address, stream);
    }
    if (freed != kNoBytes) return freed;
  }
  return kNoBytes;
}

bool ShardedEngine::MayOwn(Address address) const {
  return std::ranges::any_of(shards_.all(), [&](const Shard* shard) {
    return shard->hints.MayContain(address);
  });
}

void* ShardedEngine::LeaveAndFinish(Shard& shard, Address address) {
  const Heap::DeferredWork deferred = shard.heap.TakeDeferredWork();
  shard.lock.Leave(*this_thread.state);
  if (deferred) [[unlikely]]
    Finish(deferred, shard);
  return PointerTo(address);
}

}  // namespace bfc::internal
