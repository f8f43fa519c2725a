#include "allocator/engine/placer.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "allocator/base/extent.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"

namespace bfc::internal {
namespace {

// The request at the bottom, or the top, of a hole; if it fits.
std::optional<Extent> AtBottom(Extent hole, const RoundedRequest& rounded) {
  const Extent extent =
      Extent::At(RoundUp(hole.begin, rounded.alignment), rounded.size);
  return extent.end <= hole.end ? std::optional(extent) : std::nullopt;
}
std::optional<Extent> AtTop(Extent hole, const RoundedRequest& rounded) {
  hole.begin = std::max(hole.begin,
                        RoundDown(hole.end - rounded.size, rounded.alignment));
  return AtBottom(hole, rounded);
}

std::optional<Place> AtBottom(const Arena& arena, ChunkId id,
                              const RoundedRequest& rounded) {
  if (id == kNoChunk) return std::nullopt;
  const std::optional<Extent> extent = AtBottom(arena[id].extent(), rounded);
  return extent ? std::optional(Place{id, *extent}) : std::nullopt;
}

}  // namespace

std::optional<Place> Placer::Usual(const RoundedRequest& rounded) const {
  if (auto cached = AtBottom(arena_, arena_.Cached(rounded.size), rounded)) {
    return cached;
  }
  return Best(rounded, UINT64_MAX);
}

// The best fit if it is aligned well enough, else the best that is sure to be.
std::optional<Place> Placer::Best(const RoundedRequest& rounded,
                                  uint64_t safe_below) const {
  for (const Bytes size : {rounded.size, rounded.safe_size()}) {
    ChunkId id = BestFit(rounded, size);
    if (arena_[id].state() == ChunkState::kFree &&
        arena_[id].action_count >= safe_below) {
      id = pending_.BestFit(rounded.request, size);
    }
    if (auto place = AtBottom(arena_, id, rounded)) return place;
  }
  return std::nullopt;
}

ChunkId Placer::BestFit(const RoundedRequest& rounded, Bytes size) const {
  const ChunkId free = arena_.BestFit(size, arena_.ZoneFor(rounded.size));
  const ChunkId held = pending_.BestFit(rounded.request, size);
  return FitsBetter(arena_[free], arena_[held]) ? free : held;
}

Place Placer::MostHeld(const Place& usual, const RoundedRequest& rounded,
                       uint64_t safe_below) const {
  Place best = usual;
  Bytes most = grower_.held().BytesIn(usual.extent);
  if (most == rounded.size) return usual;
  const auto consider = [&](ChunkId id, std::optional<Extent> extent) {
    if (!extent) return;
    const Bytes held = grower_.held().BytesIn(*extent);
    // Of equals, the usual one or else the last: in the smallest hole, lowest.
    if (held < most || (held == most && best.extent == usual.extent)) return;
    most = held;
    best = {id, *extent};
  };
  arena_.VisitLargestFirst([&](ChunkId id) {
    const ChunkRecord& hole = arena_[id];
    if (hole.size < rounded.size || hole.zone != arena_[usual.chunk].zone)
      return false;
    if (hole.action_count >= safe_below) return true;
    if (hole.next != kNoChunk) consider(id, AtTop(hole.extent(), rounded));
    grower_.held().VisitDownwards(hole.extent(), [&](Extent run) {
      consider(id, AtBottom({run.begin, hole.extent().end}, rounded));
      return true;
    });
    return true;
  });
  return best;
}

// A pending chunk has all its pages, which the best fit may not.
std::optional<Place> Placer::InPending(const RoundedRequest& rounded) const {
  return AtBottom(
      arena_, pending_.BestFit(rounded.request, rounded.safe_size()), rounded);
}

// The pages at a hole's two ends are shared with its neighbours, so they cost
// nothing.
std::optional<Place> Placer::NeedingFewestPages(const RoundedRequest& rounded,
                                                Bytes page_size,
                                                uint64_t safe_below) const {
  std::optional<Place> best;
  Bytes least{UINT64_MAX};
  const auto consider = [&](ChunkId id, std::optional<Extent> extent) {
    if (!extent) return;
    const Extent pages = extent->PagesTouched(page_size).Within(
        grower_.UnpinnedIn(arena_[id].extent()));
    // Pages that cannot move count only where they are missing.
    const Bytes cost = arena_[id].action_count < grower_.safe_below
                           ? pages.size()
                           : pages.size() - grower_.held().BytesIn(pages);
    if (cost > least) return;
    least = cost;
    best = Place{id, *extent};
  };
  arena_.VisitLargestFirst([&](ChunkId id) {
    const Extent hole = arena_[id].extent();
    if (hole.size() < rounded.size) return false;
    if (arena_[id].action_count >= safe_below) return true;
    consider(id, AtTop(hole, rounded));
    consider(id, AtBottom(hole, rounded));
    return true;
  });
  return best;
}

// Chunks that wait for the frontier are unmerged, so a run of them and their
// free neighbours may hold what none does alone. The run with most pages wins.
std::optional<Place> Placer::AcrossPending(
    const RoundedRequest& rounded) const {
  const auto is_free = [&](ChunkId id) {
    return arena_[id].state() == ChunkState::kFree;
  };
  const auto may_take = [&](ChunkId id) {
    return pending_.MayTake(rounded.request, arena_[id]);
  };
  std::optional<Place> best;
  Bytes most_held{};
  for (ChunkId first : pending_.HeldForFrontier()) {
    if (!may_take(first)) continue;
    if (is_free(arena_[first].previous)) first = arena_[first].previous;
    if (may_take(arena_[first].previous))
      continue;  // Not the start of its run.

    Extent run = arena_[first].extent();
    for (ChunkId id = first; is_free(id) || may_take(id);
         id = arena_[id].next) {
      run.end = arena_[id].extent().end;
    }
    const std::optional<Extent> extent = AtBottom(run, rounded);
    if (!extent) continue;
    const Bytes held = grower_.held().BytesIn(*extent);
    if (best && held <= most_held) continue;
    while (!arena_[first].extent().Contains(extent->begin)) {
      first = arena_[first].next;
    }
    best = Place{first, *extent};
    most_held = held;
  }
  return best;
}

ChunkId Placer::Cut(const Place& place) {
  const Bytes size = place.extent.size();
  ChunkId id = place.chunk;
  Detach(id);
  if (const Bytes gap = place.extent.begin - arena_[id].address;
      gap != kNoBytes) {
    id = arena_.Split(place.chunk, gap);
    Attach(place.chunk);
  }
  while (arena_[id].size < size) {
    const ChunkId next = arena_[id].next;
    const Bytes lacking = size - arena_[id].size;
    Detach(next);
    if (arena_[next].size > lacking) Attach(arena_.Split(next, lacking));
    arena_.AbsorbNext(id);
  }
  if (arena_.ShouldSplit(id, size)) Attach(arena_.Split(id, size));
  return id;
}

void Placer::RefreshAfter(ChunkId id) {
  const ChunkId rest = arena_[id].next;
  if (arena_[rest].state() == ChunkState::kFree &&
      arena_[rest].unready != kNoBytes) {
    grower_.Refresh(rest);
  }
}

ChunkId Placer::Coalesce(ChunkId id) {
  id = arena_.Coalesce(id);
  grower_.holes.Note(id);
  return id;
}

bool Placer::FlushCache() {
  bool any = false;
  arena_.EmptyCache([&](ChunkId id) {
    Coalesce(id);
    any = true;
  });
  return any;
}

void Placer::Detach(ChunkId id) {
  const ChunkState state = arena_[id].state();
  if (state == ChunkState::kFree) {
    arena_.Detach(id);
  } else if (state == ChunkState::kPending) {
    pending_.index().Remove(id, arena_[id]);

  } else {
    arena_.Uncache(id);
  }
}

void Placer::Attach(ChunkId id) {
  if (arena_[id].state() == ChunkState::kPending) {
    pending_.index().Insert(id, arena_[id]);
  } else {
    arena_.Attach(id);
    grower_.holes.Note(id);
  }
}

}  // namespace bfc::internal
