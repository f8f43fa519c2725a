// Growth by whole regions, each twice the last, sized as TensorFlow sizes them.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <vector>

#include "allocator/base/extent.h"
#include "allocator/base/options.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/growth/grower.h"
#include "allocator/growth/growth_rules.h"
#include "allocator/growth/supply.h"

namespace bfc::internal {
namespace {

constexpr Bytes kFirstRegion{2 << 20};

// TensorFlow's step, in single precision as there, but sure to shrink.
Bytes BackOff(Bytes size) {
  const Bytes smaller{
      static_cast<uint64_t>(static_cast<float>(Raw(size)) * 0.9F)};
  return std::min(RoundUp(smaller, kGranule), size - kGranule);
}

class RegionGrower final : public Grower {
 public:
  RegionGrower(Arena& arena, Supply& supply, const GrowthRules& rules)
      : Grower(arena, supply),
        frugal_(rules.frugal_regions),
        first_size_(RoundUp(rules.growth == Growth::kFixed
                                ? supply.limit()
                                : std::min(supply.limit(), kFirstRegion),
                            kGranule)),
        next_size_(first_size_) {}

  ~RegionGrower() override {
    for (const auto& [address, region] : arena_.regions()) {
      supply_.ReleaseRegion(region.extent);
    }
  }

  bool Extend(Bytes size, Zone /*zone*/, Donors donors) override {
    if (AddRegion(size)) return true;
    if (!frugal_) return false;
    const std::vector<Spare> spares = FindSpare(donors, kMaxBytes);
    if (spares.empty() || size > supply_.room() + TotalBytes(spares)) {
      return false;
    }
    for (const Spare& spare : spares) spare.owner->Release(spare);
    return AddRegion(size);
  }

  bool Back(Extent /*extent*/, Donors /*donors*/) override { return true; }

  void Release(const Spare& spare) override {
    NoteGone(spare.extent);
    arena_.RemoveRegion(spare.extent.begin);
    supply_.ReleaseRegion(spare.extent);
    // Otherwise each cycle of trim and regrowth would double the pool.
    if (frugal_) {
      next_size_ =
          std::max(first_size_, std::min(next_size_, spare.extent.size()));
    }
  }

 private:
  bool AddRegion(Bytes least) {
    const Bytes room = supply_.room();
    if (least > room) return false;
    ReserveNotes();
    const bool outgrown = next_size_ < least;
    while (next_size_ < least) next_size_ = 2 * next_size_;

    Bytes size = std::min(next_size_, room);
    std::optional<Extent> region;
    while (!(region = supply_.AcquireRegion(size))) {
      if (size == least) return false;
      size = BackOff(size);
      if (size < least && !frugal_) return false;
      size = std::max(size, least);
    }
    try {
      arena_.AddRegion(*region, supply_.NextRegionOrdinal());
    } catch (const std::bad_alloc&) {
      supply_.ReleaseRegion(*region);
      throw;
    }
    NoteHeld(*region);
    holes.Stop();
    if (!outgrown) next_size_ = std::min(2 * next_size_, kMaxBytes);
    return true;
  }

  Extent SpareWindow(const ChunkRecord& chunk) const override {
    const bool whole = chunk.previous == kNoChunk && chunk.next == kNoChunk;
    return whole ? chunk.extent() : Extent{};
  }
  Bytes SmallestSpare() const override {
    Bytes smallest = kMaxBytes;
    for (const auto& [address, region] : arena_.regions()) {
      smallest = std::min(smallest, region.extent.size());
    }
    return smallest;
  }
  Extent Portion(Extent part, Bytes /*bytes*/) const override { return part; }

  const bool frugal_;
  const Bytes first_size_;
  Bytes next_size_;
};

}  // namespace

std::unique_ptr<Grower> NewRegionGrower(Arena& arena, Supply& supply,
                                        const GrowthRules& rules) {
  return std::make_unique<RegionGrower>(arena, supply, rules);
}

}  // namespace bfc::internal
