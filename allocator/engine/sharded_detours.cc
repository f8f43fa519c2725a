// The calls that miss fast_path.h and still need no shard's mutex: those for
// another of the thread's shards, those that are harder to place, and frees
// into another thread's shard.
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
  Shard* const shard = shards_.Find(shards_.TenantOf({.stream = stream}), self);
  if (shard == nullptr || !shard->lock.TryEnter(self)) return nullptr;
  Heap& heap = shard->heap;
  Address address = kNoAddress;
  if (heap.Serves(stream) && Bytes{alignment} <= kMaxBytes) {
    if (seats[self.slot].load(std::memory_order_relaxed) != shard) {
      seats[self.slot].store(shard, std::memory_order_release);
    }
    address = heap.TryAllocate(Bytes{bytes}, alignment, stream, self.label);
    if (address == kNoAddress) {
      address = heap.TryHarder({bytes, alignment, stream});
    }
  }
  return LeaveWithChores(*shard, address);
}

bool ShardedEngine::TryFree(Address address, std::optional<Stream> stream) {
  ThreadState* const self = this_thread.state;
  if (self == nullptr) return false;
  for (Shard* shard : shards_.all()) {
    if (!shard->signs.MayContain(address)) continue;
    if (shard->lock.TryEnter(*self)) {
      const bool freed =
          shard->heap.TryFree(shard->heap.arena.LinkTo(address), stream);
      LeaveWithChores(*shard, address);
      if (freed) return true;
    } else if (shard->resident.load(std::memory_order_relaxed) != self &&
               shard->inbox.TryPost(address, stream)) {
      return true;
    }
  }
  return false;
}

void* ShardedEngine::LeaveWithChores(Shard& shard, Address address) {
  const Heap::Chores chores = shard.heap.TakeChores();
  shard.lock.Leave(*this_thread.state);
  if (chores) [[unlikely]]
    Do(chores, shard);
  return PointerTo(address);
}

}  // namespace bfc::internal
