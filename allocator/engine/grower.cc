#include "allocator/engine/grower.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "allocator/core/chunk_table.h"
#include "allocator/core/extent.h"

namespace bfc::internal {

uint64_t Grower::Trim(uint64_t bytes) {
  Grower* const self = this;
  const std::vector<Spare> spares = FindSpare({&self, 1}, bytes);
  for (const Spare& spare : spares) Release(spare);
  return TotalBytes(spares);
}

void Grower::TrimChunk(ChunkId id, uint64_t bytes) {
  std::vector<Spare> spares;
  AppendSpare(id, bytes, {}, spares);
  for (const Spare& spare : spares) Release(spare);
}

uint64_t Grower::SpareBytes() {
  Grower* const self = this;
  return TotalBytes(FindSpare({&self, 1}, kMaxBytes));
}

void Grower::Refresh(ChunkId id) {
  ChunkRecord& chunk = arena_[id];
  chunk.unbacked =
      Extent{held_.FirstAbsent(chunk.address), chunk.extent().end}.size();
}

uint64_t Grower::LargestFree() const {
  uint64_t largest = 0;
  arena_.VisitLargestFirst([&](ChunkId id) {
    if (arena_[id].size <= largest) return false;
    for (const Extent stretch : held_.Present(arena_[id].extent())) {
      largest = std::max(largest, stretch.size());
    }
    return true;
  });
  return largest;
}

std::vector<Grower::Spare> Grower::FindSpare(Donors donors, uint64_t bytes,
                                             Extent keep) {
  std::vector<Spare> spares;
  uint64_t found = 0;
  for (Grower* donor : donors) {
    const uint64_t smallest = donor->SmallestSpare();
    // Best fit turns to the largest chunks last.
    donor->arena_.VisitLargestFirst([&](ChunkId id) {
      if (found >= bytes || donor->arena_[id].size < smallest) return false;
      found += donor->AppendSpare(id, bytes - found, keep, spares);
      return true;
    });
  }
  return spares;
}

uint64_t Grower::TotalBytes(const std::vector<Spare>& spares) {
  uint64_t total = 0;
  for (const Spare& spare : spares) total += spare.extent.size();
  return total;
}

void Grower::NoteHeld(Extent extent) {
  held_.Add(extent);
  held_bytes_ += extent.size();
}

void Grower::NoteGone(Extent extent) {
  held_.Remove(extent);
  held_bytes_ -= extent.size();
}

}  // namespace bfc::internal
