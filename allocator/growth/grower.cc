#include "allocator/growth/grower.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "allocator/base/allocation.h"
#include "allocator/base/extent.h"
#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"
#include "allocator/growth/hole_queue.h"

namespace bfc::internal {

Bytes Grower::Trim(Bytes bytes) {
  Grower* const self = this;
  const std::vector<Spare> spares = FindSpare({&self, 1}, bytes);
  for (const Spare& spare : spares) Release(spare);
  return TotalBytes(spares);
}

void Grower::TrimChunk(ChunkId id, Bytes bytes) {
  std::vector<Spare> spares;
  AppendSpare(id, bytes, {}, spares);
  for (const Spare& spare : spares) Release(spare);
}

Bytes Grower::SpareBytes() {
  Grower* const self = this;
  return TotalBytes(FindSpare({&self, 1}, kMaxBytes));
}

Bytes Grower::ReleaseUnused() {
  Grower* const self = this;
  Bytes released{};
  ExtentSet unused;
  for (const Spare& spare : FindSpare({&self, 1}, kMaxBytes)) {
    for (const Extent part : unused_.Absent(spare.extent)) unused.Add(part);
    for (const Extent part : unused_.Present(spare.extent)) {
      Release({this, spare.chunk, part});
      released += part.size();
    }
    ChunkRecord& chunk = arena_[spare.chunk];
    chunk.unready =
        std::max(chunk.unready, chunk.extent().end - spare.extent.begin);
  }
  unused_ = std::move(unused);
  holes.Stop();
  return released;
}

bool Grower::HasSpare(ChunkId id) const {
  bool any = false;
  held_.VisitDownwards(SpareWindow(arena_[id]), [&](Extent) {
    any = true;
    return false;
  });
  return any;
}

void Grower::Refresh(ChunkId id) {
  ChunkRecord& chunk = arena_[id];
  const Address ready_end =
      std::clamp(arena_.RegionAt(chunk.address)->used_end, chunk.address,
                 held_.FirstAbsent(chunk.address));
  chunk.unready = Extent{unused_.FirstPresent({chunk.address, ready_end}),
                         chunk.extent().end}
                      .size();
}

Bytes Grower::LargestIdle() const {
  Bytes largest{};
  const auto measure = [&](Extent run) {
    if (run.size() <= largest) return false;
    held_.VisitDownwards(run, [&](Extent stretch) {
      largest = std::max(largest, stretch.size());
      return true;
    });
    return true;
  };
  arena_.VisitLargestFirst(
      [&](ChunkId id) { return measure(arena_[id].extent()); });
  // Each run is measured once, from its first chunk that is set aside.
  arena_.VisitSetAside([&](ChunkId first) {
    if (arena_[arena_[first].previous].state() == ChunkState::kFree) {
      first = arena_[first].previous;
    }
    if (arena_[arena_[first].previous].idle()) return;
    measure(IdleRun(arena_.chunks(), first).extent);
  });
  return largest;
}

std::vector<Grower::Spare> Grower::FindSpare(Donors donors, Bytes bytes,
                                             Extent keep) {
  using Reply = HoleQueue::Reply;
  std::vector<Spare> spares;
  Bytes found{};
  for (Grower* donor : donors) {
    if (found >= bytes) break;
    if (donor->held_bytes_ == kNoBytes || donor->safe_below == 0) continue;
    // Best fit turns to the largest chunks last.
    donor->holes.Search(donor->SmallestSpare(), [&](ChunkId id) {
      if (!donor->HasSpare(id)) return Reply::kForget;
      found += donor->AppendSpare(id, bytes - found, keep, spares);
      return found >= bytes ? Reply::kKeepAndStop : Reply::kKeep;
    });
  }
  return spares;
}

// From the top down, since chunks are carved from the bottom.
Bytes Grower::AppendSpare(ChunkId id, Bytes bytes, Extent keep,
                          std::vector<Spare>& spares) {
  if (arena_[id].action_count >= safe_below) return kNoBytes;
  const Extent window = SpareWindow(arena_[id]);
  Bytes found{};
  for (const Extent side : {window.Within({keep.end, window.end}),
                            window.Within({window.begin, keep.begin})}) {
    held_.VisitDownwards(side, [&](Extent part) {
      if (found >= bytes) return false;
      spares.push_back({this, id, Portion(part, bytes - found)});
      found += spares.back().extent.size();
      return true;
    });
  }
  return found;
}

Bytes Grower::TotalBytes(const std::vector<Spare>& spares) {
  Bytes total{};
  for (const Spare& spare : spares) total += spare.extent.size();
  return total;
}

void Grower::NoteHeld(Extent extent) {
  held_.Add(extent);
  held_bytes_ += extent.size();
  on_held_change();
  supply_.Tell(extent, MemoryChange::kHeld, pool);
}

void Grower::NoteGone(Extent extent) {
  held_.Remove(extent);
  held_bytes_ -= extent.size();
  on_held_change();
  supply_.Tell(extent, MemoryChange::kReleased, pool);
}

}  // namespace bfc::internal
