#include "tests/allocator/reference_allocator.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "allocator/options.h"

namespace bfc::test {

ReferenceAllocator::ReferenceAllocator(Policy policy, Growth growth,
                                       uint64_t limit)
    : policy_(policy),
      limit_(growth == Growth::kPaged ? uint64_t{1} << 50 : limit),
      first_region_size_(growth == Growth::kRegions
                             ? std::min<uint64_t>(limit_, 2 << 20)
                             : limit_),
      next_region_size_(first_region_size_) {}

std::optional<ReferenceAllocator::Block> ReferenceAllocator::Allocate(
    uint64_t bytes) {
  const uint64_t size = (bytes + 255) / 256 * 256;
  if (!BestFit(size) && !Grow(size) && policy_ == Policy::kCompact) {
    ReleaseFreeRegionsFor(size);
    Grow(size);
  }
  const std::optional<size_t> best = BestFit(size);
  if (!best) return std::nullopt;

  Block block = blocks_[*best];
  const uint64_t rest = block.size - size;
  if (policy_ == Policy::kCompact ? rest > 0
                                  : rest >= size || rest >= (128 << 20)) {
    block.size = size;
    blocks_.insert(blocks_.begin() + *best + 1,
                   {{block.place.first, block.place.second + size}, rest});
  }
  block.in_use = true;
  return blocks_[*best] = block;
}

void ReferenceAllocator::Free(Place place) {
  std::ranges::find(blocks_, place, &Block::place)->in_use = false;
  for (size_t i = blocks_.size() - 1; i > 0; --i) {
    Block& low = blocks_[i - 1];
    const Block& high = blocks_[i];
    if (!low.in_use && !high.in_use && low.place.first == high.place.first) {
      low.size += high.size;
      blocks_.erase(blocks_.begin() + i);
    }
  }
}

std::set<uint64_t> ReferenceAllocator::PagesTouched(uint64_t page_size) const {
  std::set<uint64_t> pages;
  for (const auto& [place, size, in_use] : blocks_) {
    for (uint64_t page = place.second / page_size;
         in_use && page * page_size < place.second + size; ++page) {
      pages.insert(page);
    }
  }
  return pages;
}

std::optional<size_t> ReferenceAllocator::BestFit(uint64_t size) const {
  std::optional<size_t> best;
  for (size_t i = 0; i < blocks_.size(); ++i) {
    if (blocks_[i].in_use || blocks_[i].size < size) continue;
    if (!best || blocks_[i].size < blocks_[*best].size) best = i;
  }
  return best;
}

bool ReferenceAllocator::Grow(uint64_t size) {
  if (size > Room()) return false;
  const bool doubled = next_region_size_ < size;
  while (next_region_size_ < size) next_region_size_ *= 2;
  blocks_.push_back({{regions_++, 0}, std::min(next_region_size_, Room())});
  if (!doubled) next_region_size_ *= 2;
  return true;
}

void ReferenceAllocator::ReleaseFreeRegionsFor(uint64_t size) {
  std::map<uint32_t, int> blocks_in_region;
  for (const Block& block : blocks_) ++blocks_in_region[block.place.first];
  const auto whole_and_free = [&](const Block& block) {
    return !block.in_use && blocks_in_region[block.place.first] == 1;
  };
  uint64_t room = Room();
  uint64_t next = next_region_size_;
  for (const Block& block : blocks_) {
    if (!whole_and_free(block)) continue;
    room += block.size;
    next = std::min(next, block.size);
  }
  if (size > room) return;
  std::erase_if(blocks_, whole_and_free);
  next_region_size_ = std::max(first_region_size_, next);
}

uint64_t ReferenceAllocator::Room() const {
  uint64_t room = limit_;
  for (const Block& block : blocks_) room -= block.size;
  return room;
}

}  // namespace bfc::test
