// Segments, and the choice of a block. pytorch_pages.cc has the expandable
// ones.
#include "allocator/policy/pytorch_block_pool.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"

namespace bfc::internal {

PyTorchBlockPool::~PyTorchBlockPool() {
  Supply& supply = context_.supply;
  for (const auto& [address, region] : arena_.regions()) {
    context_.owners.erase(address);
    if (!rules().expandable()) {
      supply.ReleaseRegion(region.extent);
      continue;
    }
    Address mapped_from = address;
    const auto release_up_to = [&](Address end) {
      if (mapped_from < end) supply.Release({mapped_from, end});
    };
    for (ChunkId id = region.first; id != kNoChunk; id = arena_[id].next) {
      if (!IsUnmapped(id)) continue;
      release_up_to(arena_[id].address);
      mapped_from = arena_[id].extent().end;
    }
    release_up_to(region.extent.end);
    supply.Unreserve(region.extent);
  }
}

// There is one candidate: if the rules reject it, the search has failed.
ChunkId PyTorchBlockPool::Search(Bytes size) {
  ChunkId id = arena_.BestFit(size);
  if (id == kNoChunk) return kNoChunk;
  if (IsUnmapped(arena_[id].next)) id = PassOverGrowable(id, size);
  return rules().Accepts(arena_[id].size, size) ? id : kNoChunk;
}

ChunkId PyTorchBlockPool::Grow(Bytes size) {
  // PyTorch tests the cap with a whole segment, even where it would map pages.
  const Bytes segment = rules().SegmentSize(size);
  if (rules().capped()) {
    const Supply::Ledger ledger = context_.supply.ledger();
    if (ledger.held + segment > rules().Cap(ledger.limit)) return kNoChunk;
  }
  if (!rules().expandable()) return AddSegment(segment);

  ChunkId id = FindRoomToGrow(size);
  if (id != kNoChunk && IsUnmapped(id)) id = Map(id, size);
  while (id != kNoChunk && arena_[id].size < size) {
    id = Map(arena_[id].next, size - arena_[id].size);
  }
  return id;
}

ChunkId PyTorchBlockPool::AddSegment(Bytes size) {
  Supply& supply = context_.supply;
  const std::optional<Extent> segment = supply.AcquireRegion(size);
  if (!segment) return kNoChunk;
  absl::Cleanup give_back = [&] { supply.ReleaseRegion(*segment); };
  const ChunkId id = AddRegion(*segment);
  std::move(give_back).Cancel();
  supply.Tell(*segment, MemoryChange::kHeld, key_.pool);
  return id;
}

ChunkId PyTorchBlockPool::AddRegion(Extent extent) {
  const uint16_t rank = NextRank();
  arena_.Reserve();
  context_.owners[extent.begin] = this;
  absl::Cleanup disown = [&] { context_.owners.erase(extent.begin); };
  arena_.AddRegion(extent, context_.supply.NextRegionOrdinal());
  std::move(disown).Cancel();

  const ChunkId id = arena_.RegionAt(extent.begin)->first;
  arena_.Detach(id);
  arena_[id].region_rank = rank;
  arena_[id].unready = kNoBytes;
  arena_.Attach(id);
  return id;
}

void PyTorchBlockPool::RemoveRegion(Address address) {
  context_.owners.erase(address);
  arena_.RemoveRegion(address);
}

// A rank has 16 bits. When they run out, the segments that remain close up,
// which keeps their order and so leaves the free index as it is.
uint16_t PyTorchBlockPool::NextRank() {
  if (context_.next_rank) return *context_.next_rank;
  if (next_age_ == UINT16_MAX && arena_.regions().size() < UINT16_MAX / 2) {
    std::vector<uint16_t> ranks;
    for (const auto& [address, region] : arena_.regions()) {
      ranks.push_back(arena_[region.first].region_rank);
    }
    std::ranges::sort(ranks);
    arena_.VisitAll([&](ChunkId id) {
      uint16_t& rank = arena_[id].region_rank;
      rank = std::ranges::lower_bound(ranks, rank) - ranks.begin();
    });
    next_age_ = ranks.size();
  }
  return next_age_ == UINT16_MAX ? next_age_ : next_age_++;
}

bool PyTorchBlockPool::ReleaseSegment(ChunkId id) {
  if (!context_.quiesce()) return false;
  const Extent segment = arena_[id].extent();
  RemoveRegion(segment.begin);
  context_.supply.Tell(segment, MemoryChange::kReleased, key_.pool);
  context_.supply.ReleaseRegion(segment);
  return true;
}

Bytes PyTorchBlockPool::ReleaseIdle(Bytes wanted) {
  const Bytes least = rules().expandable() ? page_size() : kNoBytes;
  std::vector<ChunkId> idle;
  arena_.VisitLargestFirst([&](ChunkId id) {
    if (rules().expandable() || IsWholeSegment(id)) idle.push_back(id);
    return arena_[id].size >= std::max(least, PyTorchRules::kSegmentUnit);
  });
  Bytes released{};
  for (const ChunkId id : idle) {
    if (released >= wanted) break;
    const Bytes size = arena_[id].size;
    if (rules().expandable()) {
      released += Unmap(id);
    } else if (ReleaseSegment(id)) {
      released += size;
    }
  }
  return released;
}

// The smallest that is enough by itself; failing that, the largest first.
Bytes PyTorchBlockPool::ReleaseOversize(Bytes wanted) {
  std::vector<ChunkId> oversize;
  if (const ChunkId one = arena_.BestFit(wanted); one != kNoChunk) {
    oversize.push_back(one);
  } else {
    arena_.VisitLargestFirst([&](ChunkId id) {
      if (arena_[id].size < rules().oversize()) return false;
      oversize.push_back(id);
      return true;
    });
  }
  Bytes released{};
  for (const ChunkId id : oversize) {
    if (released >= wanted) break;
    const Bytes size = arena_[id].size;
    if (IsWholeSegment(id) && ReleaseSegment(id)) released += size;
  }
  return released;
}

Bytes PyTorchBlockPool::ReleasableBytes() const {
  Bytes bytes{};
  arena_.VisitLargestFirst([&](ChunkId id) {
    if (IsWholeSegment(id)) bytes += arena_[id].size;
    if (rules().expandable()) bytes += PagesInside(id).size();
    return true;
  });
  return bytes;
}

ChunkId PyTorchBlockPool::FreeChunkAround(Extent extent) {
  const RegionRecord* region = arena_.RegionAt(extent.begin);
  if (region == nullptr) return kNoChunk;
  ChunkId id = region->first;
  for (auto above = landmarks_.lower_bound(extent.begin);
       above != landmarks_.begin() && *std::prev(above) >= region->extent.begin;
       landmarks_.erase(std::prev(above))) {
    if (const ChunkId live = arena_.FindLive(*std::prev(above));
        live != kNoChunk) {
      id = live;
      break;
    }
  }
  while (!arena_[id].extent().Contains(extent.begin)) id = arena_[id].next;
  if (arena_[id].state() != ChunkState::kFree ||
      extent.size() > arena_[id].extent().end - extent.begin) {
    return kNoChunk;
  }
  landmarks_.insert(extent.begin);
  return id;
}

}  // namespace bfc::internal
