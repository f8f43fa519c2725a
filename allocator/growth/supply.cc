#include "allocator/growth/supply.h"

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <utility>

#include "allocator/backing/backing.h"
#include "allocator/base/allocation.h"
#include "allocator/base/extent.h"
#include "allocator/base/units.h"
#include "allocator/platform/mutex.h"

namespace bfc::internal {
namespace {

// A backing that runs out of host memory has refused.
template <typename Call>
auto OrRefusal(Call call) -> decltype(call()) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    return {};
  }
}

}  // namespace

Supply::Supply(std::unique_ptr<Backing> backing, Bytes limit, Bytes unit)
    : host_accessible_(backing->host_accessible()),
      gives_zeros_(backing->gives_zeros()),
      events_(backing->stream_events()),
      unit_(unit),
      poisoner_(host_accessible_),
      backing_(std::move(backing)),
      ledger_{.limit = limit} {}

template <typename Take, typename Give>
std::optional<Extent> Supply::Obtain(Bytes size, Take take, Give give) {
  const std::optional<uintptr_t> first = OrRefusal(take);
  Address address{first.value_or(0)};
  if (first && address == kNoAddress) {
    // Held meanwhile, so that the backing offers another.
    const std::optional<uintptr_t> second = OrRefusal(take);
    address = Address{second.value_or(0)};
    if (second && address == kNoAddress) give(0);
    give(0);
  }
  if (address != kNoAddress) return Extent::At(address, size);
  ledger_.refused = true;
  return std::nullopt;
}

std::optional<Extent> Supply::AcquireRegion(Bytes size) {
  const MutexLock lock(mutex_);
  if (size > ledger_.limit - ledger_.held) return std::nullopt;
  Backing& backing = *backing_;
  const std::optional<Extent> region = Obtain(
      size, [&] { return backing.AcquireRegion(Raw(size)); },
      [&](uintptr_t address) { backing.ReleaseRegion(address, Raw(size)); });
  if (region) NoteHeld(*region);
  return region;
}

void Supply::ReleaseRegion(Extent region) {
  const MutexLock lock(mutex_);
  assert(region.size() <= ledger_.held);
  poisoner_.Allow(region);
  ledger_.held -= region.size();
  if (abandoned_) return;
  backing_->ReleaseRegion(Raw(region.begin), Raw(region.size()));
}

std::optional<Extent> Supply::Reserve(Bytes size) {
  const MutexLock lock(mutex_);
  Pager& pager = *backing_->pager();
  ledger_.refused = false;
  return Obtain(
      size, [&] { return pager.Reserve(Raw(size), Raw(unit_)); },
      [&](uintptr_t address) { pager.Unreserve(address, Raw(size)); });
}

void Supply::Unreserve(Extent range) {
  const MutexLock lock(mutex_);
  if (abandoned_) return;
  backing_->pager()->Unreserve(Raw(range.begin), Raw(range.size()));
}

bool Supply::Commit(Extent pages, Bytes block) {
  const MutexLock lock(mutex_);
  return CommitLocked(pages, block);
}

void Supply::Release(Extent pages) {
  const MutexLock lock(mutex_);
  ReleaseLocked(pages);
}

bool Supply::Move(Extent from, Address to) {
  const MutexLock lock(mutex_);
  const Extent target = Extent::At(to, from.size());
  Pager& pager = *backing_->pager();
  poisoner_.Allow(from);
  if (!OrRefusal([&] {
        return pager.Move(Raw(from.begin), Raw(to), Raw(from.size()));
      })) {
    ReleaseLocked(from);
    return CommitLocked(target, kNoBytes);
  }
  poisoner_.Forbid(target);
  ledger_.moved += PagesIn(from.size(), unit_);
  return true;
}

bool Supply::Carry(Extent from, Address to) {
  const MutexLock lock(mutex_);
  Pager& pager = *backing_->pager();
  if (!OrRefusal([&] {
        return pager.Carry(Raw(from.begin), Raw(to), Raw(from.size()));
      }))
    return false;
  ledger_.moved += PagesIn(from.size(), unit_);
  return true;
}

void Supply::Abandon() {
  const MutexLock lock(mutex_);
  abandoned_ = true;
}

void Supply::Tell(Extent extent, MemoryChange change, Pool pool) {
  const MutexLock lock(mutex_);
  if (watcher_) watcher_(Raw(extent.begin), Raw(extent.size()), change, pool);
}

void Supply::SetWatcher(MemoryWatcher watcher) {
  const MutexLock lock(mutex_);
  watcher_ = std::move(watcher);
}

Bytes Supply::room() const {
  const Ledger now = ledger();
  return RoundDown(now.limit - now.held, unit_);
}

Supply::Room Supply::RoomFor(Bytes wanted) {
  const MutexLock lock(mutex_);
  const Bytes allowed = RoundDown(ledger_.limit - ledger_.held, unit_);
  Backing& backing = *backing_;
  const std::optional<uint64_t> available =
      allowed == kNoBytes ? std::nullopt
                          : OrRefusal([&] { return backing.available(); });
  if (!available) return {allowed, allowed};
  const Bytes has{*available};
  const Bytes headroom =
      std::min({Bytes{512 << 20}, (ledger_.held + has) / 48, has});
  const Bytes plenty = std::min(allowed, RoundDown(has - headroom, unit_));
  if (has < std::min(wanted, allowed)) ledger_.refused = true;
  return {plenty,
          headroom_open_ ? std::min(allowed, RoundDown(has, unit_)) : plenty};
}

Supply::Ledger Supply::ledger() const {
  const MutexLock lock(mutex_);
  return ledger_;
}

void Supply::SetLimit(Bytes limit) {
  const MutexLock lock(mutex_);
  assert(ledger_.held <= limit);
  ledger_.limit = limit;
}

void Supply::ResetPeak() {
  const MutexLock lock(mutex_);
  ledger_.peak_held = ledger_.held;
}

void Supply::ForgetRefusals() {
  const MutexLock lock(mutex_);
  ledger_.refused = false;
  backing_->TakeFault();
}

std::string Supply::TakeFault() {
  const MutexLock lock(mutex_);
  return backing_->TakeFault();
}

bool Supply::CommitLocked(Extent pages, Bytes block) {
  assert(pages == pages.PagesInside(unit_));
  if (pages.size() > ledger_.limit - ledger_.held) return false;
  Pager& pager = *backing_->pager();
  if (!OrRefusal([&] {
        return block > unit_
                   ? pager.CommitBlocks(Raw(pages.begin), Raw(pages.size()),
                                        Raw(block))
                   : pager.Commit(Raw(pages.begin), Raw(pages.size()));
      })) {
    ledger_.refused = true;
    return false;
  }
  ledger_.committed += PagesIn(pages.size(), unit_);
  NoteHeld(pages);
  return true;
}

void Supply::ReleaseLocked(Extent pages) {
  assert(pages == pages.PagesInside(unit_) && pages.size() <= ledger_.held);
  poisoner_.Allow(pages);
  ledger_.released += PagesIn(pages.size(), unit_);
  ledger_.held -= pages.size();
  if (abandoned_) return;
  backing_->pager()->Release(Raw(pages.begin), Raw(pages.size()));
}

void Supply::NoteHeld(Extent extent) {
  poisoner_.Forbid(extent);
  ledger_.held += extent.size();
  ledger_.peak_held = std::max(ledger_.peak_held, ledger_.held);
}

}  // namespace bfc::internal
