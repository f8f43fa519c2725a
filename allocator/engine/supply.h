#ifndef BFC_ALLOCATOR_ENGINE_SUPPLY_H_
#define BFC_ALLOCATOR_ENGINE_SUPPLY_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "allocator/backing/backing.h"
#include "allocator/core/extent.h"
#include "allocator/engine/poison.h"

namespace bfc::internal {

// The backing and the limit, which all shards share. Nothing here lets the pool
// exceed the limit. A call requires the lock of any one shard, so whoever holds
// them all sees the ledger stand still.
class Supply {
 public:
  struct Ledger {
    uint64_t limit = 0;
    uint64_t held = 0;
    uint64_t peak_held = 0;
    uint64_t pages_committed = 0;
    uint64_t pages_released = 0;
    uint64_t pages_moved = 0;
    bool refused = false;  // The backing said no since this was cleared.
  };

  // `unit` is the page size, or kGranule where there are no pages.
  Supply(std::unique_ptr<Backing> backing, uint64_t limit, uint64_t unit);

  std::optional<Extent> AcquireRegion(uint64_t bytes);
  void ReleaseRegion(Extent region);

  std::optional<Extent> Reserve(uint64_t bytes);
  void Unreserve(Extent range);
  bool Commit(Extent pages);
  void Release(Extent pages);
  // Releases `from`, whether or not the pages at `to` can then be had.
  bool Move(Extent from, uint64_t to);

  // What the limit still allows, in whole units.
  uint64_t room() const;
  uint64_t limit() const { return ledger_.limit; }
  uint64_t unit() const { return unit_; }
  uint32_t NextRegionOrdinal() { return regions_created_++; }

  // Requires the locks of all shards.
  Ledger& ledger() { return ledger_; }
  Backing& backing() const { return *backing_; }
  const Poisoner& poisoner() const { return poisoner_; }

 private:
  bool CommitLocked(Extent pages);
  void ReleaseLocked(Extent pages);
  void NoteHeld(Extent extent);

  const std::unique_ptr<Backing> backing_;
  const uint64_t unit_;
  const Poisoner poisoner_;
  std::atomic<uint32_t> regions_created_ = 0;
  mutable std::mutex mutex_;
  Ledger ledger_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_SUPPLY_H_
