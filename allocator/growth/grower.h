#ifndef BFC_ALLOCATOR_GROWTH_GROWER_H_
#define BFC_ALLOCATOR_GROWTH_GROWER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "allocator/base/allocation.h"
#include "allocator/base/extent.h"
#include "allocator/base/extent_set.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/growth/growth_rules.h"
#include "allocator/growth/hole_queue.h"
#include "allocator/growth/supply.h"

namespace bfc::internal {

// Gets memory for one arena, and gives it back; all of it when destroyed.
// Guarded by its shard's lock. After std::bad_alloc it may hold more or less
// than before, but has lost none.
class Grower {
 public:
  // Growers, all of one kind and all locked, whose free memory may be taken.
  using Donors = std::span<Grower* const>;

  // Memory that could be given up: whole pages, or a whole region, of a free
  // chunk.
  struct Spare {
    Grower* owner = nullptr;
    ChunkId chunk = kNoChunk;
    Extent extent;
  };

  Grower(Arena& arena, Supply& supply)
      : holes(arena), arena_(arena), supply_(supply) {}
  virtual ~Grower() = default;

  // Adds a free chunk of at least `size`. Requires Arena::Reserve().
  virtual bool Extend(Bytes size, Zone zone, Donors donors) = 0;
  // Puts memory behind `extent`, which is not live.
  virtual bool Back(Extent extent, Donors donors) = 0;
  // Back() for `extent`, in the free chunk `hole`, with the pages `from` and
  // their contents for those at `to`. If it fails, `from` stays.
  virtual bool BackByCarrying(ChunkId /*hole*/, Extent /*extent*/,
                              Extent /*from*/, Address /*to*/,
                              Donors /*donors*/) {
    return false;
  }
  virtual void Release(const Spare& spare) = 0;

  // Release spare memory until `bytes` are gone or none is left, from anywhere
  // or from one free chunk. Trim() returns how much.
  Bytes Trim(Bytes bytes);
  void TrimChunk(ChunkId id, Bytes bytes);

  Bytes SpareBytes();
  // Releases the spare memory that has not been used since the last call, and
  // returns how much. The rest is no longer ready, so that a use is noticed.
  Bytes ReleaseUnused();
  // Call before handing out memory that was not ready.
  void NoteUse(Extent extent) {
    if (!unused_.empty()) unused_.Remove(extent.PagesTouched(supply_.unit()));
  }
  // Whether a free chunk would have any, if it were safe.
  bool HasSpare(ChunkId id) const;

  // Whether pages are so short, and moves so dear, that a request had better go
  // where the pages are than to the best fit.
  virtual bool avoids_moves() const { return false; }
  // The part of a hole whose memory its neighbours do not keep in place.
  virtual Extent UnpinnedIn(Extent hole) const { return hole; }
  // Brings a free chunk's `unready` up to date.
  void Refresh(ChunkId id);
  bool Holds(Extent extent) const {
    return held_.FirstAbsent(extent.begin) >= extent.end;
  }
  // The longest stretch of an idle chunk, or of a run of them, that has memory.
  Bytes LargestIdle() const;

  const ExtentSet& held() const { return held_; }
  Bytes held_bytes() const { return held_bytes_; }
  virtual size_t metadata_bytes() const {
    return held_.metadata_bytes() + unused_.metadata_bytes() +
           holes.metadata_bytes();
  }

  HoleQueue holes;
  // If set, is told of each stretch of pages that comes new from the backing.
  std::vector<Extent>* new_pages = nullptr;
  std::function<void()> on_held_change = [] {};
  // Only a chunk whose action count is below this can spare its memory: the
  // device may be using the others.
  uint64_t safe_below = UINT64_MAX;
  Pool pool = Pool::kCommon;  // For the supply's watcher.

 protected:
  // Spare memory outside `keep`, until there are `bytes` of it.
  static std::vector<Spare> FindSpare(Donors donors, Bytes bytes,
                                      Extent keep = {});
  static Bytes TotalBytes(const std::vector<Spare>& spares);
  // The addresses of a free chunk whose memory it could do without.
  virtual Extent SpareWindow(const ChunkRecord& chunk) const = 0;
  // No smaller chunk has anything to spare.
  virtual Bytes SmallestSpare() const = 0;
  // Of `part`, which is held, as little as gives `bytes`.
  virtual Extent Portion(Extent part, Bytes bytes) const = 0;

  // The next `count` notes cannot throw.
  void ReserveNotes(int count = 1) { held_.Reserve(count); }
  void NoteHeld(Extent extent);
  void NoteGone(Extent extent);

  Arena& arena_;
  Supply& supply_;

 private:
  // Appends one free chunk's spare memory, and returns how much.
  Bytes AppendSpare(ChunkId id, Bytes bytes, Extent keep,
                    std::vector<Spare>& spares);

  ExtentSet held_;
  ExtentSet unused_;  // Spare at the last ReleaseUnused(), and ever since.
  Bytes held_bytes_{};
};

// For growth=fixed and growth=regions.
std::unique_ptr<Grower> NewRegionGrower(Arena& arena, Supply& supply,
                                        const GrowthRules& rules);
std::unique_ptr<Grower> NewPageGrower(Arena& arena, Supply& supply,
                                      const GrowthRules& rules);

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_GROWTH_GROWER_H_
