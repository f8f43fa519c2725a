// A heap of free chunks that all have one size, with the first in the order of
// FitsBetter() at its root. Unlike a search tree, it inserts without walking
// down, which matters when the holes are too many to stay in cache. Removal
// takes amortised O(log n).
//
// A record's `left` is its first child, `right` its next sibling, and `parent`
// whichever record links to it.
#ifndef BFC_ALLOCATOR_CORE_PAIRING_HEAP_H_
#define BFC_ALLOCATOR_CORE_PAIRING_HEAP_H_

#include <vector>

#include "allocator/core/chunk_table.h"

namespace bfc::internal::pairing_heap {

// Requires a heap that is not empty.
void Insert(ChunkTable& chunks, ChunkId& root, ChunkId id);
void Remove(ChunkTable& chunks, ChunkId& root, ChunkId id);

// Calls `visit` with each chunk, in no particular order, while it returns true.
template <typename Visit>
bool VisitAll(const ChunkTable& chunks, ChunkId root, Visit& visit) {
  std::vector<ChunkId> later;
  while (root != kNoChunk) {
    if (!visit(root)) return false;
    if (chunks[root].right != kNoChunk) later.push_back(chunks[root].right);
    root = chunks[root].left;
    if (root == kNoChunk && !later.empty()) {
      root = later.back();
      later.pop_back();
    }
  }
  return true;
}

}  // namespace bfc::internal::pairing_heap

#endif  // BFC_ALLOCATOR_CORE_PAIRING_HEAP_H_
