// Growth by pages within a reserved range. A page is committed when a chunk
// first covers it and stays when the chunk is freed; at the limit, pages that
// lie wholly in free chunks move to where they are needed.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <vector>

#include "allocator/base/extent.h"
#include "allocator/base/extent_set.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/growth/block_set.h"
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
        largest_block_(rules.largest_block),
        next_range_{rules.first_range,
                    std::min(rules.first_range, Bytes{uint64_t{16} << 30})} {}

  ~PageGrower() override {
    for (const auto& [address, range] : arena_.regions()) {
      held().VisitDownwards(range.extent, [&](Extent pages) {
        supply_.Release(pages);
        return true;
      });
      supply_.Unreserve(range.extent);
    }
  }

  bool Extend(Bytes size, Zone zone, Donors donors) override {
    Bytes& next = next_range_[static_cast<size_t>(zone)];
    size = RoundUp(size, page_size_);
    std::optional<Extent> range = ReserveRange(size, next);
    if (!range && !donors.empty() && GiveUpEmptyRanges())
      range = ReserveRange(size, next);
    if (!range) return false;
    try {
      arena_.AddRegion(*range, supply_.NextRegionOrdinal(), zone);
    } catch (const std::bad_alloc&) {
      supply_.Unreserve(*range);
      throw;
    }
    next = std::min(2 * std::max(next, size), kMaxBytes);
    return true;
  }

  bool Back(Extent extent, Donors donors) override {
    return Holds(extent) || BackAround(extent, {}, donors);
  }

  // Back(), but for the pages `left_out`, which are not held.
  bool BackAround(Extent extent, Extent left_out, Donors donors) {
    const Extent pages = extent.PagesTouched(page_size_);
    std::vector<Extent> gaps = GapsIn(pages, left_out);
    if (gaps.empty()) return true;
    const Bytes missing = TotalSize(gaps);
    const Supply::Room room = supply_.RoomFor(missing);
    const RegionRecord& range = *arena_.RegionAt(pages.begin);
    const Bytes block =
        BlockSize(range.zone, room.plenty, held_bytes() + missing);
    tight_ = missing > room.plenty;
    if (!tight_) {
      FillLastBlock(gaps.back(), block, room.plenty - missing, range.extent);
    } else if (missing > room.all) {
      const Extent wide = blocks_.Widen(pages);
      const Bytes most =
          room.all + TotalBytes(FindSpare(donors, missing - room.all, wide));
      if (most < missing) {
        return !donors.empty() &&
               most + wide.size() - pages.size() >= missing &&
               (ReleaseBlockAcross(pages.end) ||
                ReleaseBlockAcross(pages.begin)) &&
               BackAround(extent, left_out, donors);
      }
    }
    try {
      CommitUpTo(gaps, room.plenty, block);
      if (GapsIn(pages, left_out).empty()) return true;
      const Bytes headroom = room.all - room.plenty;
      const Bytes released =
          MoveSpareInto(GapsIn(pages, left_out), pages, donors, headroom);
      CommitUpTo(GapsIn(pages, left_out), released + headroom, block);
      if (GapsIn(pages, left_out).empty()) return true;
      for (const Extent gap : gaps) ReleaseAll(gap);
    } catch (const std::bad_alloc&) {
      holes.Stop();  // One that it has forgotten may have pages again.
      throw;
    }
    return false;
  }

  bool BackByCarrying(ChunkId hole, Extent extent, Extent from, Address to,
                      Donors donors) override {
    const Extent target = Extent::At(to, from.size());
    for (const Extent pages : held().Present(target))
      Release({this, hole, pages});
    if (!BackAround(extent, target, donors)) return false;
    ReserveNotes(2);
    if (!supply_.Carry(from, to)) {
      holes.Stop();  // The hole may have been forgotten, and has pages now.
      return false;
    }
    NoteGone(from);
    NoteHeld(target);
    return true;
  }

  bool avoids_moves() const override {
    return tight_ && largest_block_ > page_size_;
  }

  Extent UnpinnedIn(Extent hole) const override {
    return blocks_.Narrow(hole.PagesInside(page_size_));
  }

  size_t metadata_bytes() const override {
    return Grower::metadata_bytes() + blocks_.metadata_bytes();
  }

  void Release(const Spare& spare) override {
    Disown(spare.chunk, spare.extent);
    supply_.Release(spare.extent);
  }

 private:
  // So much more than the limit that placement does not depend on the limit.
  std::optional<Extent> ReserveRange(Bytes least, Bytes most) {
    const Bytes wanted =
        std::max(std::min(4 * supply_.limit(), most), Bytes{64 << 20});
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
      blocks_.Remove(pages);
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

  std::vector<Extent> GapsIn(Extent pages, Extent left_out) const {
    if (left_out.empty()) return held().Absent(pages);
    std::vector<Extent> gaps = held().Absent({pages.begin, left_out.begin});
    for (const Extent gap : held().Absent({left_out.end, pages.end}))
      gaps.push_back(gap);
    return gaps;
  }

  // A live buffer pins a whole block, so blocks shrink as the room does.
  Bytes BlockSize(Zone zone, Bytes room, Bytes pool) const {
    if (zone == Zone::kSmall || largest_block_ <= page_size_) return page_size_;
    // Only a replay of sizes that no card has could need more records than
    // this.
    constexpr uint64_t kMostBlocks = 1 << 15;
    const Bytes block =
        std::max(std::min(largest_block_, room / 16), pool / kMostBlocks);
    return std::max(page_size_, RoundDown(block, page_size_));
  }

  // Lengthens a gap by up to `most`, so that later requests share its last
  // block.
  void FillLastBlock(Extent& gap, Bytes block, Bytes most, Extent range) const {
    const Bytes lacking{(Raw(block) - Raw(gap.size()) % Raw(block)) %
                        Raw(block)};
    gap.end = held().FirstPresent(
        Extent::At(gap.end, std::min(lacking, most)).Within(range));
  }

  // An idle block that overhangs a request would waste the overhang.
  bool ReleaseBlockAcross(Address address) {
    const Extent block = blocks_.Widen({address, address});
    if (block.empty()) return false;
    const ChunkId id = arena_.FindContaining(address);
    const ChunkRecord& chunk = arena_[id];
    if (chunk.state() != ChunkState::kFree ||
        chunk.action_count >= safe_below ||
        block.Within(chunk.extent()) != block) {
      return false;
    }
    Release({this, id, block});
    return true;
  }

  // Commits as much as the backing gives, asking for less after each refusal.
  void CommitUpTo(const std::vector<Extent>& gaps, Bytes room, Bytes block) {
    Bytes step = room;
    for (Extent gap : gaps) {
      while (!gap.empty()) {
        const Extent pages =
            Extent::At(gap.begin, std::min({gap.size(), step, room}));
        if (pages.empty()) return;
        ReserveNotes();
        if (block > page_size_)
          blocks_.Reserve(Raw(pages.size()) / Raw(block) + 1);
        if (!supply_.Commit(pages, block)) {
          step = RoundDown(pages.size() / 2, page_size_);
          continue;
        }
        NoteHeld(pages);
        for (Address at = pages.begin; block > page_size_ && at < pages.end;
             at += block) {
          blocks_.Add(Extent::At(at, block).Within(pages));
        }
        if (new_pages != nullptr) new_pages->push_back(pages);
        gap.begin = pages.end;
        room -= pages.size();
      }
    }
  }

  // Does nothing unless spare pages and `headroom` could fill the gaps in
  // `pages`. A block that is too large for its gap is released instead; returns
  // their size.
  Bytes MoveSpareInto(std::vector<Extent> gaps, Extent pages, Donors donors,
                      Bytes headroom) {
    const std::vector<Spare> spares =
        FindSpare(donors, TotalSize(gaps), blocks_.Widen(pages));
    if (TotalBytes(spares) + headroom < TotalSize(gaps)) return kNoBytes;
    Bytes released{};
    auto gap = gaps.begin();
    for (Spare spare : spares) {
      auto& owner = static_cast<PageGrower&>(*spare.owner);
      while (!spare.extent.empty() && gap != gaps.end()) {
        const Extent fitting =
            spare.extent.Within(Extent::At(spare.extent.begin, gap->size()));
        Extent from = owner.blocks_.Narrow(fitting);
        if (from.empty()) {
          from = owner.blocks_.Widen(fitting);
          owner.Release({&owner, spare.chunk, from});
          released += from.size();
        } else {
          if (!Move(owner, spare.chunk, from, gap->begin)) return released;
          gap->begin += from.size();
          if (gap->empty()) ++gap;
        }
        spare.extent.begin = from.end;
      }
    }
    return released;
  }

  bool Move(PageGrower& owner, ChunkId id, Extent from, Address to) {
    const std::vector<Extent> blocks = owner.blocks_.In(from);
    if (!blocks.empty()) blocks_.Reserve(blocks.size());
    ReserveNotes(2);
    owner.Disown(id, from);
    if (!supply_.Move(from, to)) return false;
    NoteHeld(Extent::At(to, from.size()));
    for (const Extent block : blocks) {
      blocks_.Add(Extent::At(to + (block.begin - from.begin), block.size()));
    }
    return true;
  }

  void Disown(ChunkId id, Extent pages) {
    NoteGone(pages);
    blocks_.Remove(pages);
    ChunkRecord& chunk = arena_[id];
    chunk.unready = std::max(chunk.unready, chunk.extent().end - pages.begin);
  }

  Extent SpareWindow(const ChunkRecord& chunk) const override {
    return UnpinnedIn(chunk.extent());
  }
  Bytes SmallestSpare() const override { return page_size_; }
  Extent Portion(Extent part, Bytes bytes) const override {
    return blocks_.Widen(
        {part.end - RoundUp(std::min(bytes, part.size()), page_size_),
         part.end});
  }

  const Bytes page_size_;
  const Bytes largest_block_;
  std::array<Bytes, 2> next_range_;  // By zone.
  BlockSet blocks_;
  bool tight_ = false;  // At the latest growth.
};

}  // namespace

std::unique_ptr<Grower> NewPageGrower(Arena& arena, Supply& supply,
                                      const GrowthRules& rules) {
  return std::make_unique<PageGrower>(arena, supply, rules);
}

}  // namespace bfc::internal
