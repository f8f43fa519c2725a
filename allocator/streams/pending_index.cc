#include "allocator/streams/pending_index.h"

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <iterator>
#include <vector>

#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"

namespace bfc::internal {

void PendingIndex::Insert(ChunkId id, const ChunkRecord& chunk) {
  assert(chunk.state() == ChunkState::kPending);
  by_size_.Insert({chunk.queue, chunk.size, chunk.freed_at_count, id});
  by_age_.Insert({chunk.queue, chunk.freed_at_count, id});
  bytes_ += chunk.size;
}

void PendingIndex::Remove(ChunkId id, const ChunkRecord& chunk) {
  assert(by_age_.keys().contains({chunk.queue, chunk.freed_at_count, id}));
  by_size_.Erase(by_size_.keys().find(
      {chunk.queue, chunk.size, chunk.freed_at_count, id}));
  by_age_.Erase(by_age_.keys().find({chunk.queue, chunk.freed_at_count, id}));
  bytes_ -= chunk.size;
}

ChunkId PendingIndex::BestFit(uint32_t queue, Bytes size,
                              uint64_t freed_by_count) const {
  for (;;) {
    const auto found = by_size_.keys().lower_bound({queue, size, 0, kNoChunk});
    if (found == by_size_.keys().end()) return kNoChunk;
    const auto [its_queue, its_size, freed_at_count, id] = *found;
    if (its_queue != queue) return kNoChunk;
    if (freed_at_count <= freed_by_count) return id;
    size = its_size + kGranule;
  }
}

ChunkId PendingIndex::Oldest(uint32_t queue, uint64_t freed_by_count) const {
  const auto found = by_age_.keys().lower_bound({queue, 0, kNoChunk});
  if (found == by_age_.keys().end()) return kNoChunk;
  const auto [its_queue, freed_at_count, id] = *found;
  return its_queue == queue && freed_at_count <= freed_by_count ? id : kNoChunk;
}

std::vector<ChunkId> PendingIndex::InQueue(uint32_t queue) const {
  std::vector<ChunkId> ids;
  for (auto entry = by_age_.keys().lower_bound({queue, 0, kNoChunk});
       entry != by_age_.keys().end() && std::get<0>(*entry) == queue; ++entry) {
    ids.push_back(std::get<2>(*entry));
  }
  return ids;
}

Bytes PendingIndex::largest() const {
  const auto& keys = by_size_.keys();
  Bytes largest{};
  for (auto end = keys.end(); end != keys.begin();) {
    const auto [queue, size, freed_at_count, id] = *std::prev(end);
    largest = std::max(largest, size);
    end = keys.lower_bound({queue, kNoBytes, 0, kNoChunk});
  }
  return largest;
}

}  // namespace bfc::internal
