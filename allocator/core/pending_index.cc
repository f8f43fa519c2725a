#include "allocator/core/pending_index.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <tuple>
#include <vector>

#include "allocator/core/chunk_table.h"

namespace bfc::internal {

void PendingIndex::Insert(ChunkId id, const ChunkRecord& chunk) {
  by_size_.emplace(chunk.lane, chunk.size, chunk.freed_at_count, id);
  by_age_.emplace(chunk.lane, chunk.freed_at_count, id);
  bytes_ += chunk.size;
}

void PendingIndex::Remove(ChunkId id, const ChunkRecord& chunk) {
  by_size_.erase({chunk.lane, chunk.size, chunk.freed_at_count, id});
  by_age_.erase({chunk.lane, chunk.freed_at_count, id});
  bytes_ -= chunk.size;
}

ChunkId PendingIndex::BestFit(uint32_t lane, uint64_t size,
                              uint64_t freed_by_count) const {
  while (true) {
    const auto entry = by_size_.lower_bound({lane, size, 0, kNoChunk});
    if (entry == by_size_.end()) return kNoChunk;
    const auto [found_lane, found_size, stamp, id] = *entry;
    if (found_lane != lane) return kNoChunk;
    if (stamp <= freed_by_count) return id;
    size = found_size + 1;
  }
}

ChunkId PendingIndex::Oldest(uint32_t lane, uint64_t freed_by_count) const {
  const auto entry = by_age_.lower_bound({lane, 0, kNoChunk});
  if (entry == by_age_.end()) return kNoChunk;
  const auto [found_lane, stamp, id] = *entry;
  return found_lane == lane && stamp <= freed_by_count ? id : kNoChunk;
}

std::vector<ChunkId> PendingIndex::InLane(uint32_t lane) const {
  std::vector<ChunkId> ids;
  for (auto entry = by_age_.lower_bound({lane, 0, kNoChunk});
       entry != by_age_.end() && std::get<0>(*entry) == lane; ++entry) {
    ids.push_back(std::get<ChunkId>(*entry));
  }
  return ids;
}

uint64_t PendingIndex::largest() const {
  uint64_t largest = 0;
  for (auto lane_end = by_size_.end(); lane_end != by_size_.begin();) {
    const auto [lane, size, stamp, id] = *std::prev(lane_end);
    largest = std::max(largest, size);
    lane_end = by_size_.lower_bound({lane, 0, 0, kNoChunk});
  }
  return largest;
}

}  // namespace bfc::internal
