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
                   shared_.shard_count.load(std::memory_order_relaxed) > 1);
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

[[gnu::always_inline]] inline void Heap::NoteFree(
    uint64_t id, std::optional<Stream> stream) {
  if (recording_) {
    journal.Append(
        {.kind = JournalEntry::Kind::kFree, .id = id, .stream = stream},
        shared_.shard_count.load(std::memory_order_relaxed) > 1);
  }
}

[[gnu::always_inline]] inline void Heap::FreeOwn(ChunkId* link) {
  const ChunkId id = *link;
  if (shared_.waiters > 0) [[unlikely]] {
    arena.Retire(id);
    return Recycle(id);
  }
  if (poisoned_) [[unlikely]]
    shared_.supply.poisoner().Forbid(arena[id].extent());
  const bool may_shed = MayLeaveExcess(arena[id]);
  if (!may_shed && arena.TryCache(id)) return;
  const ChunkId hole = arena.FreeAndMerge(link);
  if (grower->holes.running()) grower->holes.Note(hole);
  if (may_shed && Excess() != kNoBytes) ShedExcess(hole);
}

[[gnu::always_inline]] inline Bytes Heap::FreeUnshared(
    ChunkId* link, std::optional<Stream> stream) {
  ChunkRecord& chunk = arena[*link];
  if ((stream && !safety.IsOwn(stream)) ||
      !remote_frees_.Claim(chunk, ChunkState::kLeaving)) {
    return kNoBytes;
  }
  const Bytes requested = chunk.requested();
  NoteFree(chunk.allocation_id, stream ? stream : safety.key().stream);
  FreeOwn(link);
  if (++detours_ == kDetoursBetweenLooks) EndDetours();
  return requested;
}

[[gnu::always_inline]] inline Bytes Heap::TryFree(
    ChunkId* link, std::optional<Stream> stream) {
  return MayLeaveExcess(arena[*link]) ? kNoBytes : FreeUnshared(link, stream);
}

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_HEAP_INLINE_H_
