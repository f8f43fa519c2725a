// Growth by pages within a reserved range. A page is committed when a chunk
// first covers it and stays when the chunk is freed; at the limit, pages that
// lie wholly in free chunks move to where they are needed.
#include <algorithm>
#include <memory>
#include <new>
#include <optional>
#include <vector>

#include "allocator/base/extent.h"
#include "allocator/base/extent_set.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/growth/grower.h"
#include "allocator/growth/growth_rules.h"
#include "allocator/growth/supply.h"

namespace bfc::internal {
namespace {

class PageGrower final : public Grower {
 public:
  PageGrower(Arena& arena, Supply& supply, const GrowthRules& rules)
      : Grower(arena, supply),
        page_size_(supply.unit()),
        largest_range_(rules.first_range) {}

  ~PageGrower() override {
    for (const auto& [address, range] : arena_.regions()) {
      held().VisitDownwards(range.extent, [&](Extent pages) {
        supply_.Release(pages);
        return true;
      });
      supply_.Unreserve(range.extent);
    }
  }

  bool Extend(Bytes size, Donors /*donors*/) override {
    size = RoundUp(size, page_size_);
    std::optional<Extent> range = ReserveRange(size);
    if (!range && GiveUpEmptyRanges()) range = ReserveRange(size);
    if (!range) return false;
    try {
      arena_.AddRegion(*range, supply_.NextRegionOrdinal());
    } catch (const std::bad_alloc&) {
      supply_.Unreserve(*range);
      throw;
    }
    largest_range_ = std::min(2 * largest_range_, kMaxBytes);
    return true;
  }

  bool Back(Extent extent, Donors donors) override {
    const Extent pages = extent.PagesTouched(page_size_);
    if (Holds(pages)) return true;

    const std::vector<Extent> gaps = held().Absent(pages);
    const Bytes room = supply_.room();
    const Bytes missing = TotalSize(gaps);
    if (missing > room &&
        TotalBytes(FindSpare(donors, missing - room, pages)) < missing - room) {
      return false;
    }
    try {
      CommitUpTo(gaps, room);
      if (MoveSpareInto(pages, donors)) return true;
      for (const Extent gap : gaps) ReleaseAll(gap);
    } catch (const std::bad_alloc&) {
      holes.Stop();  // One that it has forgotten may have pages again.
      throw;
    }
    return false;
  }

  void Release(const Spare& spare) override {
    Disown(spare.chunk, spare.extent);
    supply_.Release(spare.extent);
  }

 private:
  // So much more than the limit that placement does not depend on the limit.
  std::optional<Extent> ReserveRange(Bytes least) {
    const Bytes wanted = std::max(std::min(4 * supply_.limit(), largest_range_),
                                  Bytes{64 << 20});
    Bytes size = std::max(least, RoundUp(wanted, page_size_));
    std::optional<Extent> range = supply_.Reserve(size);
    if (range) return range;

    // Addresses are scarce, as under `ulimit -v`. Halving once more than needed
    // leaves the rest of the program at least half of them.
    bool fitted = false;
    while (size > least) {
      size = std::max(least, RoundDown(size / 2, page_size_));
      range = supply_.Reserve(size);
      if (!range) continue;
      if (fitted || size == least) return range;
      supply_.Unreserve(*range);
      fitted = true;
    }
    return std::nullopt;
  }

  void ReleaseAll(Extent window) {
    for (const Extent pages : held().Present(window)) {
      NoteGone(pages);
      supply_.Release(pages);
    }
  }

  bool GiveUpEmptyRanges() {
    std::vector<RegionRecord> empty;
    for (const auto& [address, range] : arena_.regions()) {
      const ChunkRecord& first = arena_[range.first];
      if (first.state() == ChunkState::kFree && first.next == kNoChunk &&
          (first.action_count < safe_below || !HasSpare(range.first))) {
        empty.push_back(range);
      }
    }
    for (const RegionRecord& range : empty) {
      arena_[range.first].unready = range.extent.size();
      ReleaseAll(range.extent);
      arena_.RemoveRegion(range.extent.begin);
      supply_.Unreserve(range.extent);
    }
    return !empty.empty();
  }

  // Commits as much as the backing gives, asking for less after each refusal.
  void CommitUpTo(const std::vector<Extent>& gaps, Bytes room) {
    Bytes step = room;
    for (Extent gap : gaps) {
      while (!gap.empty()) {
        const Extent pages =
            Extent::At(gap.begin, std::min({gap.size(), step, room}));
        if (pages.empty()) return;
        ReserveNotes();
        if (supply_.Commit(pages)) {
          NoteHeld(pages);
          gap.begin = pages.end;
          room -= pages.size();
        } else {
          step = RoundDown(pages.size() / 2, page_size_);
        }
      }
    }
  }

  bool MoveSpareInto(Extent pages, Donors donors) {
    std::vector<Extent> gaps = held().Absent(pages);
    if (gaps.empty()) return true;
    const std::vector<Spare> spares = FindSpare(donors, TotalSize(gaps), pages);
    if (TotalBytes(spares) < TotalSize(gaps)) return false;

    auto gap = gaps.begin();
    for (Spare spare : spares) {
      while (!spare.extent.empty()) {
        const Bytes size = std::min(spare.extent.size(), gap->size());
        const Extent from = Extent::At(spare.extent.begin, size);
        ReserveNotes(2);
        static_cast<PageGrower*>(spare.owner)->Disown(spare.chunk, from);
        if (!supply_.Move(from, gap->begin)) return false;
        NoteHeld(Extent::At(gap->begin, size));
        spare.extent.begin += size;
        gap->begin += size;
        if (gap->empty()) ++gap;
      }
    }
    return true;
  }

  void Disown(ChunkId id, Extent pages) {
    NoteGone(pages);
    ChunkRecord& chunk = arena_[id];
    chunk.unready = std::max(chunk.unready, chunk.extent().end - pages.begin);
  }

  Extent SpareWindow(const ChunkRecord& chunk) const override {
    return chunk.extent().PagesInside(page_size_);
  }
  Bytes SmallestSpare() const override { return page_size_; }
  Extent Portion(Extent part, Bytes bytes) const override {
    return {part.end - RoundUp(std::min(bytes, part.size()), page_size_),
            part.end};
  }

  const Bytes page_size_;
  Bytes largest_range_;
};

}  // namespace

std::unique_ptr<Grower> NewPageGrower(Arena& arena, Supply& supply,
                                      const GrowthRules& rules) {
  return std::make_unique<PageGrower>(arena, supply, rules);
}

}  // namespace bfc::internal
