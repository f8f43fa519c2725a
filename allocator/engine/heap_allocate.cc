// A heap's ways to serve a request.
#include <algorithm>
#include <cassert>
#include <cstdint>
#include <new>
#include <optional>
#include <utility>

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

Address Heap::TryHarder(const Request& request) noexcept try {
  CollectMail();
  // Allocate() would first ask the device about what is pending.
  if (!arena.IsUsual(Bytes{request.bytes}) || !pending.index().empty()) {
    return kNoAddress;
  }
  const Want want(request, arena.rules());
  if (NeedsAllLocks(want.bytes(), want.size)) return kNoAddress;
  Reserve();
  const std::optional<Place> place = placer_.Usual(want);
  if (!place || IsFresh(*place)) return kNoAddress;
  return AllocateIn(place, want, std::nullopt);
} catch (const std::bad_alloc&) {
  return kNoAddress;
}

Address Heap::Allocate(const Want& want, std::optional<Grower::Donors> donors) {
  if (want.size > commons_.supply.limit()) return kNoAddress;
  if (want.request.stream) NoteAlive(*want.request.stream);
  pending.Poll();
  Reserve();
  std::optional<Place> place = placer_.Usual(want);
  // The cache must not be why the pool spreads.
  if ((!place || IsFresh(*place)) && placer_.FlushCache()) {
    Reserve();
    place = placer_.Usual(want);
  }
  if (!place && donors && Extend(want.safe_size(), *donors)) {
    place = placer_.Usual(want);
  }
  return AllocateIn(place, want, donors);
}

Address Heap::Lend(const Want& want, std::optional<Grower::Donors> donors) {
  return AllocateIn(placer_.Best(want, SafeBelowFor(want)), want, donors);
}

Address Heap::LendInOrder(const Want& want) {
  if (!tenant_.stream || !want.request.stream) return kNoAddress;
  const std::optional<Place> place = placer_.Best(want, UINT64_MAX);
  if (!place || !grower->Holds(place->extent) ||
      !commons_.device.events().OrderAfterAll(*want.request.stream)) {
    return kNoAddress;
  }
  return AllocateIn(place, want, std::nullopt);
}

Address Heap::Scavenge(const Want& want, Grower::Donors donors) {
  Flush();
  const auto needing_fewest_pages = [&] {
    return placer_.NeedingFewestPages(want, commons_.supply.unit(),
                                      SafeBelowFor(want));
  };
  // A fresh region may happen to be aligned, and so need no slack.
  if (want.alignment > kGranule && commons_.options.growth != Growth::kPaged &&
      !needing_fewest_pages()) {
    Extend(want.size, donors);
  }
  Address address = AllocateIn(placer_.InPending(want), want, donors);
  if (address == kNoAddress) {
    address = AllocateIn(needing_fewest_pages(), want, donors);
  }
  if (address == kNoAddress) {
    address = AllocateIn(placer_.AcrossPending(want), want, donors);
  }
  return address;
}

Address Heap::AllocateAt(Address address, const Want& want) {
  pending.Poll();
  Flush();
  const Place place = {arena.FindContaining(address),
                       Extent::At(address, want.size)};
  const ChunkRecord& chunk = arena[place.chunk];
  const bool free = chunk.state() == ChunkState::kFree ||
                    pending.MayTake(want.request, chunk);
  if (!free || place.extent.end > chunk.extent().end) return kNoAddress;
  return AllocateIn(place, want, Grower::Donors());
}

uint64_t Heap::SafeBelowFor(const Want& want) const {
  return IsOwn(want.request.stream) ? UINT64_MAX : PendingFrom();
}

bool Heap::IsFresh(const Place& place) const {
  return place.extent.end > arena.RegionAt(place.extent.begin)->used_end;
}

void Heap::Reserve(int more_records) {
  if (arena.IsReserved(more_records)) return;
  const MutexLock lock(inbox_.mutex());
  // The records may move even if the buckets then cannot grow.
  inbox_.Close();
  arena.Reserve(more_records);
  if (inbox_open_)
    inbox_.Open(arena.live_view(), tenant_.stream,
                commons_.device.has_streams());
}

bool Heap::Extend(Bytes size, Grower::Donors donors) {
  Reserve();
  if (!grower->Extend(size, donors)) return false;
  signs_.lowest =
      std::min<Address>(signs_.lowest, arena.regions().begin()->first);
  signs_.highest = std::max<Address>(
      signs_.highest, arena.regions().rbegin()->second.extent.end);
  return true;
}

Address Heap::AllocateIn(const std::optional<Place>& place, const Want& want,
                         std::optional<Grower::Donors> donors) {
  if (!place || (!donors && !grower->Holds(place->extent))) return kNoAddress;
  const Address address = place->extent.begin;
  const std::optional<Stream> stream = want.request.stream;
  const bool guest = !IsOwn(stream);
  Reserve();
  if (!pending.index().empty()) pending.index().Reserve(2);
  if (guest) {
    users_.emplace(address, stream ? StreamList{*stream} : StreamList{});
  }
  absl::Cleanup forget_users = [&] { users_.erase(address); };
  if (donors && !grower->Back(place->extent, *donors)) return kNoAddress;
  std::move(forget_users).Cancel();

  const ChunkId id = placer_.Cut(*place);
  const OpLabel& label = ThreadState::Current().label;
  arena.Allocate(id, want.bytes(), label);
  if (guest) arena[id].set_state(ChunkState::kLiveOnStream);
  placer_.RefreshAfter(id);
  const Poisoner& poisoner = commons_.supply.poisoner();
  poisoner.Forbid(arena[id].extent());
  poisoner.Allow(Extent::At(address, want.bytes()));
  NoteAllocation(want.bytes(), want.request.alignment, stream, label);
  return address;
}

}  // namespace bfc::internal
