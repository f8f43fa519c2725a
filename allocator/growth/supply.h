#ifndef BFC_ALLOCATOR_GROWTH_SUPPLY_H_
#define BFC_ALLOCATOR_GROWTH_SUPPLY_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/base/thread_annotations.h"
#include "allocator/backing/backing.h"
#include "allocator/base/allocation.h"
#include "allocator/base/extent.h"
#include "allocator/base/units.h"
#include "allocator/growth/poison.h"
#include "allocator/platform/mutex.h"

namespace bfc::internal {

// The backing and the limit, which all shards share. Nothing here lets the pool
// exceed the limit. A call requires the lock of any one shard, so whoever holds
// them all sees the ledger stand still. A call that throws changes nothing.
class Supply {
 public:
  struct Ledger {
    Bytes limit{};
    Bytes held{};
    Bytes peak_held{};
    Pages committed{};
    Pages released{};
    Pages moved{};
    bool refused = false;  // The backing said no since ForgetRefusals().
  };

  // What the pool may grow by, in whole units.
  struct Room {
    Bytes plenty{};  // Before idle pages are made to move.
    Bytes all{};
  };

  // `unit` is the page size, or kGranule where there are no pages.
  Supply(std::unique_ptr<Backing> backing, Bytes limit, Bytes unit);

  std::optional<Extent> AcquireRegion(Bytes size);
  void ReleaseRegion(Extent region);

  std::optional<Extent> Reserve(Bytes size);
  void Unreserve(Extent range);
  // In blocks of `block`, if that is more than a page.
  bool Commit(Extent pages, Bytes block = kNoBytes);
  void Release(Extent pages);
  // Releases `from`, whether or not the pages at `to` can then be had.
  bool Move(Extent from, Address to);
  // Moves pages with their contents, or changes nothing.
  bool Carry(Extent from, Address to);

  // From now on nothing goes back to the backing: the device may be using it.
  void Abandon();

  // Passes a change on to the watcher, if there is one.
  void Tell(Extent extent, MemoryChange change, Pool pool);
  void SetWatcher(MemoryWatcher watcher);

  // What the limit still allows, in whole units.
  Bytes room() const;
  // The same, within what the backing has. The last of that is headroom, which
  // others need, as a GPU's driver does for kernels and libraries. Notes a
  // refusal if only the backing lacks `wanted`.
  Room RoomFor(Bytes wanted);
  // Whether Room::all includes the headroom. Requires all shards' locks.
  void OpenHeadroom(bool open) { headroom_open_ = open; }
  Bytes limit() const { return ledger().limit; }
  Bytes unit() const { return unit_; }
  uint32_t NextRegionOrdinal() { return regions_created_++; }

  Ledger ledger() const;
  // Requires that no more is held.
  void SetLimit(Bytes limit);
  void ResetPeak();
  // Forgets the backing's fault too.
  void ForgetRefusals();
  std::string TakeFault();

  bool host_accessible() const { return host_accessible_; }
  bool gives_zeros() const { return gives_zeros_; }
  // Null if work is never asynchronous.
  StreamEvents* events() const { return events_; }
  const Poisoner& poisoner() const { return poisoner_; }

 private:
  // Asks the backing for addresses with `take`, and returns them with `give`.
  template <typename Take, typename Give>
  std::optional<Extent> Obtain(Bytes size, Take take, Give give)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool CommitLocked(Extent pages, Bytes block)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ReleaseLocked(Extent pages) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void NoteHeld(Extent extent) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const bool host_accessible_;
  const bool gives_zeros_;
  StreamEvents* const events_;
  const Bytes unit_;
  const Poisoner poisoner_;
  std::atomic<uint32_t> regions_created_ = 0;
  bool headroom_open_ = false;

  mutable Mutex mutex_;
  const std::unique_ptr<Backing> backing_ ABSL_PT_GUARDED_BY(mutex_);
  Ledger ledger_ ABSL_GUARDED_BY(mutex_);
  MemoryWatcher watcher_ ABSL_GUARDED_BY(mutex_);
  bool abandoned_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_GROWTH_SUPPLY_H_
