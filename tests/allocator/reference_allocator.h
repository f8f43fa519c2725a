#ifndef BFC_TESTS_ALLOCATOR_REFERENCE_ALLOCATOR_H_
#define BFC_TESTS_ALLOCATOR_REFERENCE_ALLOCATOR_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "allocator/options.h"

namespace bfc::test {

// The placement rules, written as plainly as possible: a list, searched whole.
class ReferenceAllocator {
 public:
  using Place = std::pair<uint32_t, uint64_t>;  // Region and offset.
  struct Block {
    Place place;
    uint64_t size = 0;
    bool in_use = false;
    bool set_aside = false;  // Cached.
  };

  // Takes resolved options. Paged growth is taken as an endless region for each
  // zone.
  explicit ReferenceAllocator(const Options& options);

  std::optional<Block> Allocate(uint64_t bytes);
  void Free(Place place);
  // In place. The block's new size, or empty if it cannot.
  std::optional<uint64_t> Resize(Place place, uint64_t bytes);
  // The pages that the live blocks touch.
  std::set<uint64_t> PagesTouched(uint64_t page_size,
                                  bool set_aside_too = false) const;
  // As a trim does.
  void FlushCache();

 private:
  size_t IndexOf(Place place) const;
  std::optional<size_t> Choose(uint64_t size);
  bool Splits(uint64_t whole, uint64_t size) const;
  void Split(size_t index, uint64_t size);
  void Release(Place place);
  std::optional<size_t> BestFit(uint64_t size) const;
  bool Grow(uint64_t size);
  void ReleaseFreeRegionsFor(uint64_t size);
  uint64_t Room() const;

  Policy policy_;
  uint64_t limit_;
  uint64_t first_region_size_;
  uint64_t next_region_size_;
  uint64_t largest_cached_ = 0;
  uint64_t largest_small_ = 0;
  std::map<uint64_t, std::vector<Place>> cache_;  // By size.
  bool cache_used_ = false;
  bool was_in_the_way_ = false;
  int times_in_the_way_ = 0;
  std::set<uint32_t> small_regions_;
  std::map<uint32_t, uint64_t> used_end_;  // By region.
  uint32_t regions_ = 0;
  std::vector<Block> blocks_;  // In order of place.
};

}  // namespace bfc::test

#endif  // BFC_TESTS_ALLOCATOR_REFERENCE_ALLOCATOR_H_
