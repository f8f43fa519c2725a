// Growth by pages within a reserved range. A page is committed when a chunk
// first covers it and stays when the chunk is freed; at the limit, pages that
// lie wholly in free chunks move to where they are needed.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/extent.h"
#include "allocator/engine/grower.h"
#include "allocator/engine/supply.h"

namespace bfc::internal {
namespace {

class PageGrower final : public Grower {
 public:
  PageGrower(Arena& arena, Supply& supply)
      : Grower(arena, supply), page_size_(supply.unit()) {}

  ~PageGrower() override {
    for (const auto& [address, range] : arena_.regions()) GiveUp(range.extent);
  }

  bool Extend(uint64_t size, Donors /*donors*/) override {
    size = RoundUp(size, page_size_);
    std::optional<Extent> range = ReserveRange(size);
    if (!range && GiveUpEmptyRanges()) range = ReserveRange(size);
    if (!range) return false;
    arena_.AddRegion(*range, supply_.NextRegionOrdinal(), /*backed=*/false);
    return true;
  }

  bool Back(Extent extent, Donors donors) override {
    const Extent pages = extent.PagesTouched(page_size_);
    if (held().FirstAbsent(pages.begin) >= pages.end) return true;

    const std::vector<Extent> gaps = held().Absent(pages);
    const uint64_t room = supply_.room();
    const uint64_t missing = TotalSize(gaps);
    if (missing > room &&
        TotalBytes(FindSpare(donors, missing - room, pages)) < missing - room) {
      return false;
    }
    CommitUpTo(gaps, room);
    if (MoveSpareInto(pages, donors)) return true;
    for (const Extent gap : gaps) {
      for (const Extent gained : held().Present(gap)) {
        NoteGone(gained);
        supply_.Release(gained);
      }
    }
    return false;
  }

  void Release(const Spare& spare) override {
    Disown(spare.chunk, spare.extent);
    supply_.Release(spare.extent);
  }

 private:
  // So much more than the limit that placement does not depend on the limit.
  std::optional<Extent> ReserveRange(uint64_t least) {
    const uint64_t wanted =
        std::clamp<uint64_t>(4 * supply_.limit(), 64 << 20, kMaxBytes);
    uint64_t bytes = std::max(least, RoundUp(wanted, page_size_));
    std::optional<Extent> range = supply_.Reserve(bytes);
    if (range) return range;

    // Addresses are scarce, as under `ulimit -v`. Halving once more than needed
    // leaves the rest of the program at least half of them.
    bool fitted = false;
    while (bytes > least) {
      bytes = std::max(least, RoundDown(bytes / 2, page_size_));
      range = supply_.Reserve(bytes);
      if (!range) continue;
      if (fitted || bytes == least) return range;
      supply_.Unreserve(*range);
      fitted = true;
    }
    return std::nullopt;
  }

  void GiveUp(Extent range) {
    for (const Extent pages : held().Present(range)) {
      NoteGone(pages);
      supply_.Release(pages);
    }
    supply_.Unreserve(range);
  }

  bool GiveUpEmptyRanges() {
    std::vector<Extent> empty;
    for (const auto& [address, range] : arena_.regions()) {
      const ChunkRecord& first = arena_[range.first];
      if (first.state == ChunkState::kFree && first.next == kNoChunk) {
        empty.push_back(range.extent);
      }
    }
    for (const Extent range : empty) {
      arena_.RemoveRegion(range.begin);
      GiveUp(range);
    }
    return !empty.empty();
  }

  // Commits as much as the backing gives, asking for less after each refusal.
  void CommitUpTo(const std::vector<Extent>& gaps, uint64_t room) {
    uint64_t step = room;
    for (Extent gap : gaps) {
      while (!gap.empty()) {
        const uint64_t bytes = std::min({gap.size(), step, room});
        if (bytes == 0) return;
        const Extent pages{gap.begin, gap.begin + bytes};
        if (supply_.Commit(pages)) {
          NoteHeld(pages);
          gap.begin = pages.end;
          room -= bytes;
        } else {
          step = RoundDown(bytes / 2, page_size_);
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
        const uint64_t bytes = std::min(spare.extent.size(), gap->size());
        const Extent from{spare.extent.begin, spare.extent.begin + bytes};
        static_cast<PageGrower*>(spare.owner)->Disown(spare.chunk, from);
        if (!supply_.Move(from, gap->begin)) return false;
        NoteHeld({gap->begin, gap->begin + bytes});
        spare.extent.begin += bytes;
        gap->begin += bytes;
        if (gap->empty()) ++gap;
      }
    }
    return true;
  }

  void Disown(ChunkId id, Extent pages) {
    NoteGone(pages);
    ChunkRecord& chunk = arena_[id];
    chunk.unbacked = std::max(chunk.unbacked, chunk.extent().end - pages.begin);
  }

  // From the top down, since chunks are carved from the bottom.
  uint64_t AppendSpare(ChunkId id, uint64_t bytes, Extent keep,
                       std::vector<Spare>& spares) override {
    const Extent inside = arena_[id].extent().PagesInside(page_size_);
    bytes = RoundUp(std::min(bytes, kMaxBytes), page_size_);
    uint64_t found = 0;
    for (const Extent side : {inside.Within({keep.end, inside.end}),
                              inside.Within({inside.begin, keep.begin})}) {
      const std::vector<Extent> runs = held().Present(side);
      for (auto run = runs.rbegin(); run != runs.rend() && found < bytes;
           ++run) {
        const uint64_t taken = std::min(run->size(), bytes - found);
        spares.push_back({this, id, {run->end - taken, run->end}});
        found += taken;
      }
    }
    return found;
  }

  uint64_t SmallestSpare() const override { return page_size_; }

  const uint64_t page_size_;
};

}  // namespace

std::unique_ptr<Grower> NewPageGrower(Arena& arena, Supply& supply) {
  return std::make_unique<PageGrower>(arena, supply);
}

}  // namespace bfc::internal
