#include "allocator/core/arena.h"

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "allocator/core/chunk_table.h"
#include "allocator/core/extent.h"

namespace bfc::internal {

Arena::Arena(uint64_t split_bytes, uint64_t first_serial)
    : split_bytes_(split_bytes), first_serial_(first_serial) {
  usage_.allocations = usage_.actions = first_serial;
}

void Arena::Reserve() {
  // A new region, an alignment gap and a remainder.
  chunks_.Reserve(3);
  live_.Reserve(chunks_);
}

void Arena::AddRegion(Extent extent, uint32_t ordinal, bool backed) {
  RegionRecord& region = regions_[extent.begin];
  region = {extent, ordinal, chunks_.Take()};
  ChunkRecord& chunk = chunks_[region.first];
  chunk = ChunkRecord();
  chunk.address = extent.begin;
  chunk.size = extent.size();
  chunk.unbacked = backed ? 0 : chunk.size;
  chunk.region_rank = static_cast<uint16_t>(ordinal);
  chunk.state = ChunkState::kFree;
  Attach(region.first);
}

void Arena::RemoveRegion(uint64_t address) {
  const auto region = regions_.find(address);
  Detach(region->second.first);
  chunks_.Return(region->second.first);
  regions_.erase(region);
}

const RegionRecord* Arena::RegionAt(uint64_t address) const {
  const auto above = regions_.upper_bound(address);
  if (above == regions_.begin()) return nullptr;
  const RegionRecord& region = std::prev(above)->second;
  return region.extent.Contains(address) ? &region : nullptr;
}

ChunkId Arena::FindContaining(uint64_t address) const {
  const RegionRecord* region = RegionAt(address);
  if (region == nullptr) return kNoChunk;
  ChunkId id = region->first;
  while (!chunks_[id].extent().Contains(address)) id = chunks_[id].next;
  return id;
}

ChunkId Arena::Split(ChunkId id, uint64_t size) {
  const ChunkId rest_id = SplitFree(id, size);
  ChunkRecord& chunk = chunks_[id];
  ChunkRecord& rest = chunks_[rest_id];
  rest.unbacked = std::min(chunk.unbacked, rest.size);
  chunk.unbacked -= rest.unbacked;
  if (chunk.state == ChunkState::kPending) {
    rest.state = ChunkState::kPending;
    rest.freed_at_count = chunk.freed_at_count;
    rest.lane = chunk.lane;
  }
  return rest_id;
}

void Arena::Allocate(ChunkId id, uint64_t bytes, const ChunkLabel& label) {
  usage_.largest_alloc_size =
      std::max(usage_.largest_alloc_size, chunks_[id].size);
  MakeLive(id, bytes, label);
}

uint64_t Arena::metadata_bytes() const {
  constexpr uint64_t kMapNodeBytes = 80;
  return chunks_.capacity() * sizeof(ChunkRecord) + live_.metadata_bytes() +
         regions_.size() * kMapNodeBytes;
}

}  // namespace bfc::internal
