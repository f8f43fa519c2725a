// A heap's ways to change the size of a buffer.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>

#include "allocator/base/extent.h"
#include "allocator/base/op_name.h"
#include "allocator/base/options.h"
#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/journal.h"
#include "allocator/engine/placer.h"
#include "allocator/growth/grower.h"

namespace bfc::internal {

Address Heap::ResizeInPlace(ChunkId id, Bytes bytes, Grower::Donors donors) {
  const Bytes size = RoundUp(bytes, kGranule);
  const Address address = arena[id].address;
  Reserve();
  if (size <= arena[id].size) {
    // What other streams or a frontier wait for cannot be given up in part.
    const bool keeps_rest =
        arena[id].state() != ChunkState::kLive || shared_.options.timestamps;
    if (keeps_rest && arena[id].size - bytes > Bytes{UINT32_MAX})
      return kNoAddress;
    const ChunkRecord old = arena[id];
    arena.Retire(id);
    arena[id].set_state(ChunkState::kFree);
    const ChunkId rest = !keeps_rest && arena.ShouldSplit(id, size)
                             ? arena.Split(id, size)
                             : kNoChunk;
    Resume(id, bytes, old);
    if (rest != kNoChunk) Recycle(rest);
    return address;
  }

  if (arena[arena[arena[id].next].next].state() == ChunkState::kSetAside ||
      arena[arena[id].next].state() == ChunkState::kSetAside) {
    Flush();
  }
  const Place more = {arena[id].next, {arena[id].extent().end, address + size}};
  const ChunkRecord& next = arena[more.chunk];
  if (next.state() != ChunkState::kFree ||
      next.extent().end < more.extent.end ||
      next.action_count >= safety.SafeBelowFor(safety.StreamOf(address))) {
    return kNoAddress;
  }
  grower->NoteUse(more.extent);
  if (!grower->Back(more.extent, donors)) return kNoAddress;
  const ChunkRecord old = arena[id];
  placer_.Cut(more);
  arena.Retire(id);
  arena[id].set_state(ChunkState::kFree);
  arena.AbsorbNext(id);
  Resume(id, bytes, old);
  placer_.RefreshAfter(id);
  return address;
}

Address Heap::Relocate(ChunkId id, Bytes bytes, Grower::Donors donors) {
  constexpr Bytes kWorthCarrying{64 << 10};
  const Bytes page_size = shared_.supply.unit();
  const ChunkRecord old = arena[id];
  const Extent contents = Extent::At(old.address, old.requested());
  const Extent pages = contents.PagesInside(page_size);
  const Bytes size = RoundUp(bytes, kGranule);
  if (shared_.options.growth != Growth::kPaged ||
      shared_.device.has_streams() || shared_.options.timestamps ||
      safety.key().pool != Pool::kCommon || donors.empty() ||
      pages.size() < kWorthCarrying || size <= old.size ||
      size > shared_.supply.limit()) {
    return kNoAddress;
  }
  const Zone zone = arena.ZoneFor(size);
  if (const ChunkId fit = arena.BestFit(size, zone);
      fit != kNoChunk && grower->Holds(Extent::At(arena[fit].address, size))) {
    return kNoAddress;
  }

  // The buffer keeps its place within a page.
  const Bytes slack = size + page_size;
  if (arena.BestFit(slack, zone) == kNoChunk && !Extend(slack, zone, donors))
    return kNoAddress;
  Reserve();
  const ChunkId hole = arena.BestFit(slack, zone);
  const Bytes shift{Raw(old.address - arena[hole].address) % Raw(page_size)};
  const Place place = {hole, Extent::At(arena[hole].address + shift, size)};
  const auto moved = [&](Address address) {
    return place.extent.begin + (address - old.address);
  };
  grower->NoteUse(place.extent);
  if (!grower->BackByCarrying(hole, place.extent, pages, moved(pages.begin),
                              donors))
    return kNoAddress;

  const Poisoner& poisoner = shared_.supply.poisoner();
  poisoner.Allow(place.extent);
  for (const Extent edge :
       {Extent{contents.begin, pages.begin}, Extent{pages.end, contents.end}}) {
    if (!shared_.supply.host_accessible()) break;
    std::memcpy(PointerTo(moved(edge.begin)), PointerTo(edge.begin),
                Raw(edge.size()));
  }
  const ChunkId successor = placer_.Cut(place);
  arena.Retire(id);
  arena[id].unready = old.size;
  Resume(successor, bytes, old);
  placer_.RefreshAfter(successor);
  Recycle(id);
  poisoner.Allow(pages);  // They are no longer the pool's.
  return place.extent.begin;
}

void Heap::Resume(ChunkId id, Bytes bytes, const ChunkRecord& old) {
  const OpName name = OpName::FromId(old.op_name);
  arena.Allocate(id, bytes, {name, old.step_id});
  ChunkRecord& chunk = arena[id];
  chunk.allocation_id = old.allocation_id;
  chunk.set_state(old.state());
  if (old.state() == ChunkState::kLiveOnStream) ++safety.frees_on_streams;
  const Poisoner& poisoner = shared_.supply.poisoner();
  poisoner.Forbid(chunk.extent());
  poisoner.Allow(Extent::At(chunk.address, bytes));
  if (!recording_) return;
  journal.Append({JournalEntry::Kind::kResize, old.allocation_id, Raw(bytes),
                  name, 0, safety.StreamOf(chunk.address)},
                 shared_.shard_count > 1);
}

}  // namespace bfc::internal
