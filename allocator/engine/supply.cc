#include "allocator/engine/supply.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "allocator/backing/backing.h"
#include "allocator/core/extent.h"

namespace bfc::internal {

Supply::Supply(std::unique_ptr<Backing> backing, uint64_t limit, uint64_t unit)
    : backing_(std::move(backing)),
      unit_(unit),
      poisoner_(backing_->host_accessible()),
      ledger_{.limit = limit} {}

std::optional<Extent> Supply::AcquireRegion(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  if (bytes > ledger_.limit - ledger_.held) return std::nullopt;
  const std::optional<uintptr_t> address = backing_->AcquireRegion(bytes);
  ledger_.refused |= !address;
  if (!address) return std::nullopt;
  const Extent region{*address, *address + bytes};
  NoteHeld(region);
  return region;
}

void Supply::ReleaseRegion(Extent region) {
  const std::lock_guard lock(mutex_);
  poisoner_.Allow(region);
  backing_->ReleaseRegion(region.begin, region.size());
  ledger_.held -= region.size();
}

std::optional<Extent> Supply::Reserve(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const std::optional<uintptr_t> address =
      backing_->pager()->Reserve(bytes, unit_);
  ledger_.refused = !address;
  if (!address) return std::nullopt;
  return Extent{*address, *address + bytes};
}

void Supply::Unreserve(Extent range) {
  const std::lock_guard lock(mutex_);
  backing_->pager()->Unreserve(range.begin, range.size());
}

bool Supply::Commit(Extent pages) {
  const std::lock_guard lock(mutex_);
  return CommitLocked(pages);
}

void Supply::Release(Extent pages) {
  const std::lock_guard lock(mutex_);
  ReleaseLocked(pages);
}

bool Supply::Move(Extent from, uint64_t to) {
  const std::lock_guard lock(mutex_);
  const Extent target{to, to + from.size()};
  poisoner_.Allow(from);
  if (!backing_->pager()->Move(from.begin, to, from.size())) {
    ReleaseLocked(from);
    return CommitLocked(target);
  }
  poisoner_.Forbid(target);
  ledger_.pages_moved += from.size() / unit_;
  return true;
}

uint64_t Supply::room() const {
  const std::lock_guard lock(mutex_);
  return RoundDown(ledger_.limit - ledger_.held, unit_);
}

bool Supply::CommitLocked(Extent pages) {
  if (pages.size() > ledger_.limit - ledger_.held) return false;
  if (!backing_->pager()->Commit(pages.begin, pages.size())) {
    ledger_.refused = true;
    return false;
  }
  ledger_.pages_committed += pages.size() / unit_;
  NoteHeld(pages);
  return true;
}

void Supply::ReleaseLocked(Extent pages) {
  poisoner_.Allow(pages);
  backing_->pager()->Release(pages.begin, pages.size());
  ledger_.pages_released += pages.size() / unit_;
  ledger_.held -= pages.size();
}

void Supply::NoteHeld(Extent extent) {
  poisoner_.Forbid(extent);
  ledger_.held += extent.size();
  ledger_.peak_held = std::max(ledger_.peak_held, ledger_.held);
}

}  // namespace bfc::internal
