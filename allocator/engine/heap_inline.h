// The methods of Heap that the fast path's detours are made of.
#ifndef BFC_ALLOCATOR_ENGINE_HEAP_INLINE_H_
#define BFC_ALLOCATOR_ENGINE_HEAP_INLINE_H_

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "allocator/base/shared_field.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/journal.h"
#include "allocator/engine/placer.h"

namespace bfc::internal {

[[gnu::always_inline]] inline void Heap::NoteAllocation(
    Bytes bytes, size_t alignment, std::optional<Stream> stream,
    const OpLabel& label) {
  if (recording_) {
    journal.Append({JournalEntry::Kind::kAllocate, arena.usage().allocations,
                    Raw(bytes), label.op_name, alignment, stream},
                   commons_.shard_count.load(std::memory_order_relaxed) > 1);
  }
}

[[gnu::always_inline]] inline Address Heap::TryAllocate(
    Bytes bytes, size_t alignment, std::optional<Stream> stream,
    const OpLabel& label) {
  assert(Serves(stream));
  const Bytes unit = std::max(Bytes{alignment}, kGranule);
  const Bytes size = ChunkSize(bytes, unit, arena.rules());
  if (!arena.IsUsual(bytes) || !arena.IsUsual(size) ||
      NeedsAllLocks(bytes, size)) {
    return kNoAddress;
  }
  Address address = arena.TryReuse(bytes, size, unit, label);
  if (address == kNoAddress) {
    address = arena.TryCarve(bytes, size, unit, label);
    if (address == kNoAddress) return kNoAddress;
    if (grower->holes.running()) {
      grower->holes.Note(arena[*arena.LinkTo(address)].next);
    }
  }
  NoteAllocation(bytes, alignment, stream, label);
  return address;
}

// Another thread may be freeing the same buffer through the inbox.
[[gnu::always_inline]] inline bool Heap::Claim(ChunkRecord& chunk,
                                               ChunkState state) const {
  if (inbox_open_) return Change(chunk.shared_state, ChunkState::kLive, state);
  if (chunk.state() != ChunkState::kLive) return false;
  chunk.set_state(state);
  return true;
}

[[gnu::always_inline]] inline void Heap::NoteFree(
    uint64_t id, std::optional<Stream> stream) {
  if (recording_) {
    journal.Append(
        {.kind = JournalEntry::Kind::kFree, .id = id, .stream = stream},
        commons_.shard_count.load(std::memory_order_relaxed) > 1);
  }
}

[[gnu::always_inline]] inline void Heap::FreeOwn(ChunkId* link) {
  const ChunkId id = *link;
  if (commons_.waiters > 0) [[unlikely]] {
    arena.Retire(id);
    return Recycle(id);
  }
  if (poisoned_) [[unlikely]]
    commons_.supply.poisoner().Forbid(arena[id].extent());
  if (arena.TryCache(id)) return;
  const ChunkId hole = arena.FreeAndMerge(link);
  if (grower->holes.running()) grower->holes.Note(hole);
  if (Excess() != kNoBytes) ShedExcess(hole);
}

[[gnu::always_inline]] inline bool Heap::TryFree(ChunkId* link,
                                                 std::optional<Stream> stream) {
  if (stream && !IsOwn(stream)) return false;
  if (!Claim(arena[*link], ChunkState::kLeaving)) return false;
  NoteFree(arena[*link].allocation_id, stream ? stream : tenant_.stream);
  FreeOwn(link);
  if (++detours_ == kDetoursBetweenLooks) EndDetours();
  return true;
}

[[gnu::always_inline]] inline Bytes Heap::Excess() const {
  const Bytes free = grower->held_bytes() - arena.usage().bytes_in_use -
                     pending.index().bytes();
  return free - std::min(free, keep_);
}

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_HEAP_INLINE_H_
