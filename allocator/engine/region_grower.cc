// Growth by whole regions, each twice the last, sized as TensorFlow sizes them.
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
#include "allocator/options.h"

namespace bfc::internal {
namespace {

constexpr uint64_t kFirstRegionBytes = 2 << 20;

// TensorFlow's step, in single precision as there, but sure to shrink.
uint64_t BackOff(uint64_t bytes) {
  const auto smaller = static_cast<uint64_t>(static_cast<float>(bytes) * 0.9F);
  return std::min(RoundUp(smaller, kGranule), bytes - kGranule);
}

class RegionGrower final : public Grower {
 public:
  RegionGrower(Arena& arena, Supply& supply, const Options& options)
      : Grower(arena, supply),
        compact_(options.policy == Policy::kCompact),
        first_bytes_(RoundUp(options.growth == Growth::kFixed
                                 ? supply.limit()
                                 : std::min(supply.limit(), kFirstRegionBytes),
                             kGranule)),
        next_bytes_(first_bytes_) {}

  ~RegionGrower() override {
    for (const auto& [address, region] : arena_.regions()) {
      supply_.ReleaseRegion(region.extent);
    }
  }

  bool Extend(uint64_t size, Donors donors) override {
    if (AddRegion(size)) return true;
    if (!compact_) return false;
    const std::vector<Spare> spares = FindSpare(donors, kMaxBytes);
    if (spares.empty() || size > supply_.room() + TotalBytes(spares)) {
      return false;
    }
    for (const Spare& spare : spares) spare.owner->Release(spare);
    return AddRegion(size);
  }

  bool Back(Extent /*extent*/, Donors /*donors*/) override { return true; }

  void Release(const Spare& spare) override {
    arena_.RemoveRegion(spare.extent.begin);
    NoteGone(spare.extent);
    supply_.ReleaseRegion(spare.extent);
    // Otherwise each cycle of trim and regrowth would double the pool.
    if (compact_) {
      next_bytes_ =
          std::max(first_bytes_, std::min(next_bytes_, spare.extent.size()));
    }
  }

 private:
  bool AddRegion(uint64_t size) {
    const uint64_t room = supply_.room();
    if (size > room) return false;
    const bool outgrown = next_bytes_ < size;
    while (next_bytes_ < size) next_bytes_ *= 2;

    uint64_t bytes = std::min(next_bytes_, room);
    std::optional<Extent> region;
    while (!(region = supply_.AcquireRegion(bytes))) {
      if (bytes == size) return false;
      bytes = BackOff(bytes);
      if (bytes < size && !compact_) return false;
      bytes = std::max(bytes, size);
    }
    if (!outgrown) next_bytes_ = std::min(2 * next_bytes_, kMaxBytes);
    arena_.AddRegion(*region, supply_.NextRegionOrdinal(), /*backed=*/true);
    NoteHeld(*region);
    return true;
  }

  uint64_t AppendSpare(ChunkId id, uint64_t /*bytes*/, Extent /*keep*/,
                       std::vector<Spare>& spares) override {
    const ChunkRecord& chunk = arena_[id];
    if (chunk.previous != kNoChunk || chunk.next != kNoChunk) return 0;
    spares.push_back({this, id, chunk.extent()});
    return chunk.size;
  }

  uint64_t SmallestSpare() const override {
    uint64_t smallest = kMaxBytes;
    for (const auto& [address, region] : arena_.regions()) {
      smallest = std::min(smallest, region.extent.size());
    }
    return smallest;
  }

  const bool compact_;
  const uint64_t first_bytes_;
  uint64_t next_bytes_;
};

}  // namespace

std::unique_ptr<Grower> NewRegionGrower(Arena& arena, Supply& supply,
                                        const Options& options) {
  return std::make_unique<RegionGrower>(arena, supply, options);
}

}  // namespace bfc::internal
