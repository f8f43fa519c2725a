#include "allocator/core/arena.h"

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>

#include "allocator/base/extent.h"
#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"

namespace bfc::internal {

Arena::Arena(const PlacementRules& rules, uint64_t first_serial)
    : rules_(rules), first_serial_(first_serial) {
  assert(rules.largest_cached <= SizeCache::kLargest);
  usage_.allocations = usage_.actions = first_serial;
}

void Arena::Reserve(int more_records) {
  chunks_.Reserve(kRecordsPerRequest + more_records);
  live_.Reserve(chunks_);
}

bool Arena::Shrink() {
  constexpr size_t kRecordsWorthKeeping = 4096;
  const auto is_worth_it = [&](size_t records) {
    return chunks_.capacity() > 4 * records + kRecordsWorthKeeping;
  };
  if (!is_worth_it(allocations() - frees())) return false;
  size_t count = 0;
  VisitAll([&](ChunkId) { ++count; });
  if (!is_worth_it(count)) return false;

  ChunkTable old;
  old.Reserve(static_cast<int>(count) + kRecordsPerRequest);
  LiveTable live;
  live.Reserve(old);
  std::swap(old, chunks_);
  live_ = std::move(live);
  for (FreeIndex& free : free_) free.Clear();
  for (auto& [address, region] : regions_) {
    ChunkId previous = kNoChunk;
    for (ChunkId from = region.first; from != kNoChunk; from = old[from].next) {
      const ChunkId id = chunks_.Take();
      ChunkRecord& chunk = chunks_[id] = old[from];
      chunk.next = kNoChunk;
      chunk.previous = std::exchange(previous, id);
      (chunk.previous == kNoChunk ? region.first
                                  : chunks_[chunk.previous].next) = id;
      chunk.live() ? live_.Insert(id, chunk) : Attach(id);
    }
  }
  return true;
}

void Arena::AddRegion(Extent extent, uint32_t ordinal, Zone zone) {
  assert(extent.begin != kNoAddress && RegionAt(extent.begin) == nullptr);
  RegionRecord& region = regions_[extent.begin];
  region = {extent, ordinal, chunks_.Take(), extent.begin, zone};
  ChunkRecord& chunk = chunks_[region.first];
  Publish(chunk.address, extent.begin);
  chunk.size = chunk.unready = extent.size();
  chunk.action_count = 0;
  chunk.previous = chunk.next = kNoChunk;
  chunk.region_rank = static_cast<uint16_t>(ordinal);
  chunk.zone = zone;
  chunk.set_state(ChunkState::kFree);
  Attach(region.first);
}

void Arena::RemoveRegion(Address address) {
  const auto region = regions_.find(address);
  assert(chunks_[region->second.first].extent() == region->second.extent);
  Detach(region->second.first);
  chunks_.Return(region->second.first);
  regions_.erase(region);
}

const RegionRecord* Arena::RegionAt(Address address) const {
  const auto above = regions_.upper_bound(address);
  if (above == regions_.begin()) return nullptr;
  const RegionRecord& region = std::prev(above)->second;
  return region.extent.Contains(address) ? &region : nullptr;
}

ChunkId Arena::FindContaining(Address address) const {
  const RegionRecord* region = RegionAt(address);
  if (region == nullptr) return kNoChunk;
  ChunkId id = region->first;
  while (!chunks_[id].extent().Contains(address)) id = chunks_[id].next;
  return id;
}

ChunkId Arena::Split(ChunkId id, Bytes size) {
  const ChunkState state = chunks_[id].state();
  const ChunkId rest_id = SplitOff(id, size, state);
  ChunkRecord& chunk = chunks_[id];
  ChunkRecord& rest = chunks_[rest_id];
  rest.unready = std::min(chunk.unready, rest.size);
  chunk.unready -= rest.unready;
  if (state == ChunkState::kPending) {
    rest.freed_at_count = chunk.freed_at_count;
    rest.queue = chunk.queue;
  }
  return rest_id;
}

void Arena::Allocate(ChunkId id, Bytes bytes, const OpLabel& label) {
  ChunkRecord& chunk = chunks_[id];
  if (chunk.unready != kNoBytes) {
    Address& used_end =
        std::prev(regions_.upper_bound(chunk.address))->second.used_end;
    used_end = std::max(used_end, chunk.extent().end);
  }
  usage_.largest_alloc_size = std::max(usage_.largest_alloc_size, chunk.size);
  Label(chunk, chunk.size, bytes, label);
  live_.Insert(id, chunk);
}

ChunkId Arena::Coalesce(ChunkId id) {
  ChunkRecord& chunk = chunks_[id];
  for (const ChunkId neighbour : {chunk.previous, chunk.next}) {
    if (chunks_[neighbour].state() != ChunkState::kFree) continue;
    chunk.action_count =
        std::max(chunk.action_count, chunks_[neighbour].action_count);
  }
  return Merge(id, chunk.action_count);
}

void Arena::Uncache(ChunkId id) {
  assert(Cached(chunks_[id].size) == id);
  cache_.Pop(chunks_[id].size, chunks_[id]);
  Forget(id);
}

void Arena::Forget(ChunkId id) {
  ChunkRecord& chunk = chunks_[id];
  LiveTable::Unlink(LinkTo(chunk.address), chunk);
  chunk.unready = kNoBytes;
}

size_t Arena::metadata_bytes() const {
  constexpr size_t kMapNodeBytes = 80;
  return chunks_.capacity() * sizeof(ChunkRecord) + live_.metadata_bytes() +
         regions_.size() * kMapNodeBytes;
}

}  // namespace bfc::internal
