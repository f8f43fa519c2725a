#include "allocator/engine/shard.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "allocator/allocation.h"
#include "allocator/backing/backing.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/extent.h"
#include "allocator/engine/grower.h"
#include "allocator/op_scope.h"
#include "allocator/options.h"

namespace bfc::internal {
namespace {

constexpr uint64_t kTensorFlowSplitBytes = 128 << 20;
// Each shard numbers its allocations from its own multiple of this.
constexpr uint64_t kSerialsPerShard = uint64_t{1} << 48;

uint64_t SizeOf(const Request& request) {
  return RoundUp(request.bytes, kGranule);
}
uint64_t AlignmentOf(const Request& request) {
  return std::max<uint64_t>(request.alignment, kGranule);
}
// A hole of this size holds the request wherever it starts.
uint64_t SafeSizeOf(const Request& request) {
  return SizeOf(request) + AlignmentOf(request) - kGranule;
}

// The request at the bottom, or the top, of a hole; if it fits.
std::optional<Extent> AtBottom(Extent hole, const Request& request) {
  const uint64_t begin = RoundUp(hole.begin, AlignmentOf(request));
  if (begin + SizeOf(request) > hole.end) return std::nullopt;
  return Extent{begin, begin + SizeOf(request)};
}
std::optional<Extent> AtTop(Extent hole, const Request& request) {
  hole.begin = std::max(
      hole.begin, RoundDown(hole.end - SizeOf(request), AlignmentOf(request)));
  return AtBottom(hole, request);
}

}  // namespace

Shard::Shard(Commons& commons, uint32_t index)
    : arena(commons.options.policy == Policy::kTensorFlow
                ? kTensorFlowSplitBytes
                : kGranule,
            index * kSerialsPerShard),
      grower(commons.options.growth == Growth::kPaged
                 ? NewPageGrower(arena, commons.supply)
                 : NewRegionGrower(arena, commons.supply, commons.options)),
      pending(arena, commons.supply.backing().stream_events(),
              [this](ChunkId id) { Recycle(id); }),
      commons_(commons),
      events_(commons.supply.backing().stream_events()) {}

Shard::~Shard() { pending.Drain(); }

ChunkId Shard::Allocate(const Request& request, const ChunkLabel& label,
                        Grower::Donors donors) {
  if (SizeOf(request) > commons_.supply.limit()) return kNoChunk;
  arena.Reserve();
  pending.Poll();
  std::optional<Place> place = BestPlace(request);
  if (!place && grower->Extend(SafeSizeOf(request), donors)) {
    WidenBounds();
    place = BestPlace(request);
  }
  return AllocateAt(place, request, label, donors);
}

ChunkId Shard::Lend(const Request& request, const ChunkLabel& label,
                    Grower::Donors donors) {
  arena.Reserve();
  return AllocateAt(BestPlace(request), request, label, donors);
}

ChunkId Shard::Scavenge(const Request& request, const ChunkLabel& label,
                        Grower::Donors donors) {
  arena.Reserve();
  // A fresh region may happen to be aligned, and so need no slack.
  if (AlignmentOf(request) > kGranule && !PlaceNeedingFewestPages(request) &&
      commons_.options.growth != Growth::kPaged &&
      grower->Extend(SizeOf(request), donors)) {
    WidenBounds();
  }
  for (const auto find :
       {&Shard::PlaceInPending, &Shard::PlaceNeedingFewestPages,
        &Shard::PlaceAcrossPending}) {
    const ChunkId id =
        AllocateAt((this->*find)(request), request, label, donors);
    if (id != kNoChunk) return id;
  }
  return kNoChunk;
}

void Shard::Free(ChunkId id) {
  const bool on_stream = arena[id].state == ChunkState::kLiveOnStream;
  arena.Retire(id);
  if (on_stream) {
    pending.HoldForStreams(id, ++commons_.timing_count,
                           streams_.extract(id).mapped());
    pending.Poll();
  } else if (commons_.options.timestamps) {
    pending.HoldForFrontier(id, ++commons_.timing_count);
    pending.AdvanceFrontier(commons_.safe_frontier);
  } else {
    Recycle(id);
  }
}

void Shard::RecordStream(ChunkId id, Stream stream) {
  if (events_ == nullptr) return;
  auto& streams = streams_[id];
  if (std::ranges::find(streams, stream) == streams.end()) {
    streams.push_back(stream);
  }
  arena[id].state = ChunkState::kLiveOnStream;
}

Allocation Shard::Describe(ChunkId id) const {
  const ChunkRecord& chunk = arena[id];
  const RegionRecord& region = *arena.RegionAt(chunk.address);
  const auto streams = streams_.find(id);
  return {
      .address = chunk.address,
      .requested_bytes = chunk.size - chunk.padding,
      .allocated_bytes = chunk.size,
      .id = chunk.allocation_id,
      .label = {OpName::FromId(chunk.op_name), chunk.step_id},
      .region = region.ordinal,
      .offset = chunk.address - region.extent.begin,
      .stream = streams == streams_.end()
                    ? std::nullopt
                    : std::optional(streams->second.front()),
  };
}

uint64_t Shard::LargestFree() const {
  return std::max(grower->LargestFree(), pending.index().largest());
}

uint64_t Shard::metadata_bytes() const {
  return sizeof(*this) + arena.metadata_bytes() +
         grower->held().metadata_bytes() + pending.index().metadata_bytes() +
         streams_.capacity() * sizeof(decltype(streams_)::value_type);
}

ChunkId Shard::BestFit(const Request& request, uint64_t size) const {
  const ChunkId free = arena.BestFit(size);
  const ChunkId held = pending.BestFit(request, size);
  if (free == kNoChunk || held == kNoChunk) return std::max(free, held);
  return FitsBetter(arena[free], arena[held]) ? free : held;
}

// The best fit if it is aligned well enough, else the best that is sure to be.
std::optional<Shard::Place> Shard::BestPlace(const Request& request) const {
  for (const uint64_t size : {SizeOf(request), SafeSizeOf(request)}) {
    const ChunkId id = BestFit(request, size);
    if (id == kNoChunk) break;
    if (const auto extent = AtBottom(arena[id].extent(), request)) {
      return Place{id, *extent};
    }
  }
  return std::nullopt;
}

// A pending chunk has all its pages, which the best fit may not.
std::optional<Shard::Place> Shard::PlaceInPending(
    const Request& request) const {
  const ChunkId id = pending.BestFit(request, SafeSizeOf(request));
  if (id == kNoChunk) return std::nullopt;
  return Place{id, *AtBottom(arena[id].extent(), request)};
}

// The pages at a hole's two ends are shared with its neighbours, so they cost
// nothing.
std::optional<Shard::Place> Shard::PlaceNeedingFewestPages(
    const Request& request) const {
  const uint64_t page_size = commons_.supply.unit();
  std::optional<Place> best;
  uint64_t least = UINT64_MAX;
  arena.VisitLargestFirst([&](ChunkId id) {
    const Extent hole = arena[id].extent();
    if (hole.size() < SizeOf(request)) return false;
    for (const auto extent : {AtTop(hole, request), AtBottom(hole, request)}) {
      if (!extent) continue;
      const uint64_t cost = extent->PagesTouched(page_size)
                                .Within(hole.PagesInside(page_size))
                                .size();
      if (cost > least) continue;
      least = cost;
      best = Place{id, *extent};
    }
    return true;
  });
  return best;
}

// Chunks that wait for the frontier are unmerged, so a run of them and their
// free neighbours may hold what none does alone. The run with most pages wins.
std::optional<Shard::Place> Shard::PlaceAcrossPending(
    const Request& request) const {
  const auto is_free = [&](ChunkId id) {
    return arena[id].state == ChunkState::kFree;
  };
  const auto may_take = [&](ChunkId id) {
    return pending.MayTake(request, arena[id]);
  };
  std::optional<Place> best;
  uint64_t most_held = 0;
  for (ChunkId first : pending.HeldForFrontier()) {
    if (!may_take(first)) continue;
    if (is_free(arena[first].previous)) first = arena[first].previous;
    if (may_take(arena[first].previous)) continue;  // Not the start of its run.

    Extent run = arena[first].extent();
    for (ChunkId id = first; is_free(id) || may_take(id); id = arena[id].next) {
      run.end = arena[id].extent().end;
    }
    const std::optional<Extent> extent = AtBottom(run, request);
    if (!extent) continue;
    const uint64_t held = TotalSize(grower->held().Present(*extent));
    if (best && held <= most_held) continue;
    while (!arena[first].extent().Contains(extent->begin)) {
      first = arena[first].next;
    }
    best = Place{first, *extent};
    most_held = held;
  }
  return best;
}

ChunkId Shard::AllocateAt(const std::optional<Place>& place,
                          const Request& request, const ChunkLabel& label,
                          Grower::Donors donors) {
  if (!place || !grower->Back(place->extent, donors)) return kNoChunk;
  const ChunkId id = Cut(*place);
  arena.Allocate(id, request.bytes, label);
  if (request.stream) RecordStream(id, *request.stream);
  const Poisoner& poisoner = commons_.supply.poisoner();
  poisoner.Forbid(arena[id].extent());
  poisoner.Allow({arena[id].address, arena[id].address + request.bytes});
  return id;
}

// Makes one detached chunk of the place, and puts back what is left over.
ChunkId Shard::Cut(const Place& place) {
  const uint64_t size = place.extent.size();
  ChunkId id = place.chunk;
  Detach(id);
  if (const uint64_t gap = place.extent.begin - arena[id].address; gap > 0) {
    id = arena.Split(place.chunk, gap);
    Attach(place.chunk);
  }
  while (arena[id].size < size) {
    const ChunkId next = arena[id].next;
    const uint64_t lacking = size - arena[id].size;
    Detach(next);
    if (arena[next].size > lacking) Attach(arena.Split(next, lacking));
    arena.AbsorbNext(id);
  }
  if (arena.ShouldSplit(id, size)) Attach(arena.Split(id, size));
  return id;
}

void Shard::Detach(ChunkId id) {
  if (arena[id].state == ChunkState::kPending) {
    pending.index().Remove(id, arena[id]);
  } else {
    arena.Detach(id);
  }
}

void Shard::Attach(ChunkId id) {
  if (arena[id].state == ChunkState::kPending) {
    pending.index().Insert(id, arena[id]);
  } else {
    if (arena[id].unbacked != 0) grower->Refresh(id);
    arena.Attach(id);
  }
}

void Shard::Recycle(ChunkId id) {
  commons_.supply.poisoner().Forbid(arena[id].extent());
  id = arena.Coalesce(id);
  if (!commons_.options.keep_free) return;
  const uint64_t keep = *commons_.options.keep_free / commons_.shard_count;
  const uint64_t free = grower->held_bytes() - arena.usage().bytes_in_use -
                        pending.index().bytes();
  if (free > keep) grower->TrimChunk(id, free - keep);
}

void Shard::WidenBounds() {
  lowest_ = std::min<uint64_t>(lowest_, arena.regions().begin()->first);
  highest_ =
      std::max<uint64_t>(highest_, arena.regions().rbegin()->second.extent.end);
}

}  // namespace bfc::internal
