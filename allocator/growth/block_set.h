#ifndef BFC_ALLOCATOR_GROWTH_BLOCK_SET_H_
#define BFC_ALLOCATOR_GROWTH_BLOCK_SET_H_

#include <cstddef>
#include <utility>
#include <vector>

#include "allocator/base/extent.h"
#include "allocator/base/reserved_set.h"
#include "allocator/base/units.h"

namespace bfc::internal {

// The runs of pages that can be released or moved only whole. A page that is in
// none is by itself. Not thread-safe.
class BlockSet {
 public:
  // The next `count` calls of Add() cannot throw.
  void Reserve(size_t count) { blocks_.Reserve(count); }
  void Add(Extent block) { blocks_.Insert({block.end, block.begin}); }
  // These two take a window that cuts no block.
  void Remove(Extent window) {
    for (auto block = FirstEndingAfter(window.begin);
         block != blocks_.keys().end() && block->second < window.end;) {
      blocks_.Erase(block++);
    }
  }
  std::vector<Extent> In(Extent window) const {
    std::vector<Extent> found;
    for (auto block = FirstEndingAfter(window.begin);
         block != blocks_.keys().end() && block->second < window.end; ++block) {
      found.push_back({block->second, block->first});
    }
    return found;
  }

  // `window` without the blocks that it cuts, and with them.
  Extent Narrow(Extent window) const {
    return {CutAt(window.begin).end, CutAt(window.end).begin};
  }
  Extent Widen(Extent window) const {
    return {CutAt(window.begin).begin, CutAt(window.end).end};
  }

  size_t metadata_bytes() const { return blocks_.metadata_bytes(); }

 private:
  using Block = std::pair<Address, Address>;  // The end, then the beginning.

  ReservedSet<Block>::Set::const_iterator FirstEndingAfter(
      Address address) const {
    return blocks_.keys().upper_bound({address, address});
  }
  // The block that lies on both sides of `address`, or an empty one there.
  Extent CutAt(Address address) const {
    const auto block = FirstEndingAfter(address);
    return block != blocks_.keys().end() && block->second < address
               ? Extent{block->second, block->first}
               : Extent{address, address};
  }

  ReservedSet<Block> blocks_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_GROWTH_BLOCK_SET_H_
