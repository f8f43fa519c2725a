#include "tests/allocator/reference_allocator.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "allocator/options.h"

namespace bfc::test {

ReferenceAllocator::ReferenceAllocator(const Options& options)
    : policy_(options.policy),
      limit_(options.growth == Growth::kPaged ? uint64_t{1} << 51
                                              : *options.limit),
      first_region_size_(options.growth == Growth::kRegions
                             ? std::min<uint64_t>(limit_, 2 << 20)
                         : options.growth == Growth::kPaged ? limit_ / 4
                                                            : limit_),
      next_region_size_(first_region_size_) {
  if (policy_ != Policy::kCompact) return;
  if (options.keep_free.value_or(UINT64_MAX) >= 64 << 20)
    largest_cached_ = 64 << 10;
  if (options.page_size >= 64 << 10) largest_small_ = *options.page_size / 2;
}

std::optional<ReferenceAllocator::Block> ReferenceAllocator::Allocate(
    uint64_t bytes) {
  const uint64_t size = (bytes + 255) / 256 * 256;
  if (size > limit_) return std::nullopt;
  std::optional<size_t> best = Choose(size);
  const auto spreads = [&] {
    if (!best) return true;
    const auto [region, offset] = blocks_[*best].place;
    const uint64_t unit = size <= largest_small_ ? 2 * largest_small_ : 1;
    return offset + size > (used_end_[region] + unit - 1) / unit * unit;
  };
  const auto cache_may_stay = [&] {
    if (largest_small_ == 0 || times_in_the_way_ >= 16) return false;
    return ++times_in_the_way_ % 4 == 0;
  };
  if (spreads() && (size <= largest_small_ || largest_small_ == 0) &&
      cache_used_ && !(was_in_the_way_ && cache_may_stay())) {
    FlushCache();
    best = Choose(size);
    was_in_the_way_ = !spreads();
  }
  if (!best && !Grow(size) && policy_ == Policy::kCompact) {
    ReleaseFreeRegionsFor(size);
    Grow(size);
  }
  if (!best) best = Choose(size);
  if (!best) return std::nullopt;

  const Place place = blocks_[*best].place;
  if (Splits(blocks_[*best].size, size)) Split(*best, size);

  std::erase(cache_[size], place);
  Block& block = blocks_[*best] = {place, blocks_[*best].size, true};
  used_end_[place.first] =
      std::max(used_end_[place.first], place.second + block.size);
  return block;
}

std::optional<size_t> ReferenceAllocator::Choose(uint64_t size) {
  if (!cache_[size].empty()) return IndexOf(cache_[size].back());
  return BestFit(size);
}

size_t ReferenceAllocator::IndexOf(Place place) const {
  return std::ranges::find(blocks_, place, &Block::place) - blocks_.begin();
}

std::optional<uint64_t> ReferenceAllocator::Resize(Place place,
                                                   uint64_t bytes) {
  const uint64_t size = (bytes + 255) / 256 * 256;
  size_t index = IndexOf(place);
  if (size <= blocks_[index].size) {
    if (!Splits(blocks_[index].size, size)) return blocks_[index].size;
    Split(index, size);
    Release(blocks_[index + 1].place);
    return size;
  }
  const auto neighbour = [&](size_t distance) {
    const size_t at = index + distance;
    return at < blocks_.size() && blocks_[at].place.first == place.first
               ? blocks_[at]
               : Block{.in_use = true};
  };
  if (neighbour(1).set_aside || neighbour(2).set_aside) FlushCache();
  index = IndexOf(place);
  const uint64_t more = size - blocks_[index].size;
  if (neighbour(1).in_use || neighbour(1).size < more) return std::nullopt;
  if (Splits(neighbour(1).size, more)) Split(index + 1, more);
  blocks_[index].size += neighbour(1).size;
  blocks_.erase(blocks_.begin() + index + 1);
  used_end_[place.first] =
      std::max(used_end_[place.first], place.second + blocks_[index].size);
  return blocks_[index].size;
}

bool ReferenceAllocator::Splits(uint64_t whole, uint64_t size) const {
  const uint64_t rest = whole - size;
  return policy_ == Policy::kCompact ? rest > 0
                                     : rest >= size || rest >= (128 << 20);
}

void ReferenceAllocator::Split(size_t index, uint64_t size) {
  Block rest = blocks_[index];
  rest.place.second += size;
  rest.size -= size;
  blocks_[index].size = size;
  blocks_.insert(blocks_.begin() + index + 1, rest);
}

void ReferenceAllocator::Free(Place place) {
  Block& block = blocks_[IndexOf(place)];
  if (block.size > largest_cached_ || cache_[block.size].size() == 8192) {
    return Release(place);
  }
  block = {place, block.size, /*in_use=*/false, /*set_aside=*/true};
  cache_[block.size].push_back(place);
  cache_used_ = true;
}

void ReferenceAllocator::FlushCache() {
  cache_used_ = false;
  for (const auto& [size, places] : std::exchange(cache_, {})) {
    for (const Place& place : places) Release(place);
  }
}

void ReferenceAllocator::Release(Place place) {
  Block& block = blocks_[IndexOf(place)];
  block.in_use = block.set_aside = false;
  for (size_t i = blocks_.size() - 1; i > 0; --i) {
    Block& low = blocks_[i - 1];
    const Block& high = blocks_[i];
    if (!low.in_use && !high.in_use && !low.set_aside && !high.set_aside &&
        low.place.first == high.place.first) {
      low.size += high.size;
      blocks_.erase(blocks_.begin() + i);
    }
  }
}

std::set<uint64_t> ReferenceAllocator::PagesTouched(uint64_t page_size,
                                                    bool set_aside_too) const {
  std::set<uint64_t> pages;
  for (const auto& [place, size, in_use, set_aside] : blocks_) {
    for (uint64_t page = place.second / page_size;
         (in_use || (set_aside && set_aside_too)) &&
         page * page_size < place.second + size;
         ++page) {
      pages.insert(page);
    }
  }
  return pages;
}

std::optional<size_t> ReferenceAllocator::BestFit(uint64_t size) const {
  std::optional<size_t> best;
  for (size_t i = 0; i < blocks_.size(); ++i) {
    if (blocks_[i].in_use || blocks_[i].set_aside || blocks_[i].size < size)
      continue;
    if (small_regions_.contains(blocks_[i].place.first) !=
        (size <= largest_small_))
      continue;
    if (!best || blocks_[i].size < blocks_[*best].size) best = i;
  }
  return best;
}

bool ReferenceAllocator::Grow(uint64_t size) {
  if (size > Room()) return false;
  const bool doubled = next_region_size_ < size;
  while (next_region_size_ < size) next_region_size_ *= 2;
  if (size <= largest_small_) small_regions_.insert(regions_);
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
