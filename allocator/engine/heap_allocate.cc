// A heap's ways to serve a request.
#include <algorithm>
#include <cassert>
#include <cstdint>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "allocator/base/extent.h"
#include "allocator/base/options.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/heap_inline.h"
#include "allocator/engine/journal.h"
#include "allocator/engine/placer.h"
#include "allocator/growth/grower.h"
#include "allocator/growth/poison.h"
#include "allocator/platform/mutex.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

Address Heap::TryAllocateSlow(const Request& request) noexcept try {
  DrainRemoteFrees();
  // Allocate() would first ask the device about what is pending.
  if (!arena.IsUsual(Bytes{request.bytes}) || !pending.index().empty()) {
    return kNoAddress;
  }
  const RoundedRequest rounded(request, arena.rules());
  if (NeedsAllLocks(rounded.bytes(), rounded.size)) return kNoAddress;
  Reserve();
  const std::optional<Place> place = placer_.Usual(rounded);
  if (!place || IsFresh(*place)) return kNoAddress;
  return AllocateIn(place, rounded, std::nullopt);
} catch (const std::bad_alloc&) {
  return kNoAddress;
}

Address Heap::Allocate(const RoundedRequest& rounded,
                       std::optional<Grower::Donors> donors) {
  if (rounded.size > shared_.supply.limit()) return kNoAddress;
  if (rounded.request.stream) NoteAlive(rounded.request.stream);
  pending.Poll();
  Reserve();
  std::optional<Place> place = placer_.Usual(rounded);
  // The cache must not be why its zone spreads.
  const Zone zone = arena.ZoneFor(rounded.size);
  const auto spreads = [&] { return !place || IsFresh(*place); };
  if (spreads() && zone == arena.ZoneFor(kGranule) && arena.MayHaveCached() &&
      !(cache_was_in_the_way_ && CacheMayStay())) {
    Flush();
    place = placer_.Usual(rounded);
    cache_was_in_the_way_ = !spreads();
  }
  if (!place && donors && Extend(rounded.safe_size(), zone, *donors)) {
    place = placer_.Usual(rounded);
  }
  if (!place) return kNoAddress;
  const uint64_t safe_below = safety.SafeBelowFor(rounded.request.stream);
  if (arena[place->chunk].idle() &&
      arena[place->chunk].action_count >= safe_below)
    return kNoAddress;
  if (grower->avoids_moves())
    place = placer_.MostHeld(*place, rounded, safe_below);
  return AllocateIn(place, rounded, donors);
}

Address Heap::Lend(const RoundedRequest& rounded,
                   std::optional<Grower::Donors> donors) {
  return AllocateIn(
      placer_.Best(rounded, safety.SafeBelowFor(rounded.request.stream)),
      rounded, donors);
}

Address Heap::LendInOrder(const RoundedRequest& rounded) {
  if (!shared_.device.has_streams() || !rounded.request.stream)
    return kNoAddress;
  const std::optional<Place> place = placer_.Best(rounded, UINT64_MAX);
  if (!place || !grower->Holds(place->extent) ||
      !shared_.device.events().OrderAfterAll(*rounded.request.stream)) {
    return kNoAddress;
  }
  return AllocateIn(place, rounded, std::nullopt);
}

Address Heap::AllocateAnywhere(const RoundedRequest& rounded,
                               Grower::Donors donors) {
  Flush();
  const auto needing_fewest_pages = [&] {
    return placer_.NeedingFewestPages(
        rounded, shared_.supply.unit(),
        safety.SafeBelowFor(rounded.request.stream));
  };
  // A fresh region may happen to be aligned, and so need no slack.
  if (rounded.alignment > kGranule &&
      shared_.options.growth != Growth::kPaged && !needing_fewest_pages()) {
    Extend(rounded.size, Zone::kLarge, donors);
  }
  Address address = AllocateIn(placer_.InPending(rounded), rounded, donors);
  if (address == kNoAddress) {
    address = AllocateIn(needing_fewest_pages(), rounded, donors);
  }
  if (address == kNoAddress) {
    address = AllocateIn(placer_.AcrossPending(rounded), rounded, donors);
  }
  return address;
}

Address Heap::AllocateAt(Address address, const RoundedRequest& rounded) {
  pending.Poll();
  Flush();
  const Place place = {arena.FindContaining(address),
                       Extent::At(address, rounded.size)};
  const ChunkRecord& chunk = arena[place.chunk];
  const bool free = chunk.state() == ChunkState::kFree ||
                    pending.MayTake(rounded.request, chunk);
  if (!free || place.extent.end > chunk.extent().end) return kNoAddress;
  return AllocateIn(place, rounded, Grower::Donors());
}

bool Heap::IsFresh(const Place& place) const {
  const RegionRecord& region = *arena.RegionAt(place.extent.begin);
  // The rest of a small buffer's page is as good as used.
  return place.extent.end > RoundUp(region.used_end, region.zone == Zone::kSmall
                                                         ? shared_.supply.unit()
                                                         : kGranule);
}

// A loop that empties the cache again and again gets a few pages for it.
bool Heap::CacheMayStay() {
  constexpr uint32_t kTimesForAPage = 4;
  constexpr uint32_t kMostPages = 4;
  if (arena.ZoneFor(kGranule) != Zone::kSmall ||
      cache_in_the_way_ >= kTimesForAPage * kMostPages) {
    return false;
  }
  return ++cache_in_the_way_ % kTimesForAPage == 0;
}

void Heap::Reserve(int more_records) {
  if (!arena.IsReserved(more_records))
    remote_frees_.Reserve(arena, more_records);
}

bool Heap::Extend(Bytes size, Zone zone, Grower::Donors donors) {
  Reserve();
  if (!grower->Extend(size, zone, donors)) return false;
  HeapHints::Span& span = hints_.spans[static_cast<size_t>(zone)];
  for (const auto& [address, region] : arena.regions()) {
    if (region.zone != zone) continue;
    span.lowest = std::min<Address>(span.lowest, address);
    span.highest = std::max<Address>(span.highest, region.extent.end);
  }
  return true;
}

Address Heap::AllocateIn(const std::optional<Place>& place,
                         const RoundedRequest& rounded,
                         std::optional<Grower::Donors> donors) {
  if (!place || (!donors && !grower->Holds(place->extent))) return kNoAddress;
  const Address address = place->extent.begin;
  const std::optional<Stream> stream = rounded.request.stream;
  const bool guest = !safety.IsOwn(stream);
  grower->NoteUse(place->extent);
  Reserve();
  if (!pending.index().empty()) pending.index().Reserve(2);
  if (guest) {
    safety.users.emplace(address, stream ? StreamList{*stream} : StreamList{});
  }
  absl::Cleanup forget_users = [&] { safety.users.erase(address); };
  std::vector<Extent> zeros;
  if (rounded.request.zeroed && shared_.supply.gives_zeros()) {
    grower->new_pages = &zeros;
    // A region's memory never moves, so what has not been handed out is new.
    if (shared_.options.growth != Growth::kPaged) {
      zeros.push_back({arena.RegionAt(address)->used_end, place->extent.end});
    }
  }
  const absl::Cleanup stop_noting = [&] { grower->new_pages = nullptr; };
  if (donors && !grower->Back(place->extent, *donors)) return kNoAddress;
  if (!zeros.empty()) ThreadState::Current().known_zeros = std::move(zeros);
  std::move(forget_users).Cancel();

  const ChunkId id = placer_.Cut(*place);
  const OpLabel& label = ThreadState::Current().label;
  arena.Allocate(id, rounded.bytes(), label);
  if (guest) arena[id].set_state(ChunkState::kLiveOnStream);
  placer_.RefreshAfter(id);
  const Poisoner& poisoner = shared_.supply.poisoner();
  poisoner.Forbid(arena[id].extent());
  poisoner.Allow(Extent::At(address, rounded.bytes()));
  NoteAllocation(rounded.bytes(), rounded.request.alignment, stream, label);
  return address;
}

}  // namespace bfc::internal
