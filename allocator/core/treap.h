// A search tree of free chunks in the order of FitsBetter(), linked through
// their records. A node's priority is a hash of its id, so the expected depth
// is O(log n) and no balance is stored.
#ifndef BFC_ALLOCATOR_CORE_TREAP_H_
#define BFC_ALLOCATOR_CORE_TREAP_H_

#include <cstdint>

#include "allocator/core/chunk_table.h"

namespace bfc::internal::treap {

void Insert(ChunkTable& chunks, ChunkId& root, ChunkId id);
void Remove(ChunkTable& chunks, ChunkId& root, ChunkId id);

// The first chunk of at least `size`, or kNoChunk.
inline ChunkId LowerBound(const ChunkTable& chunks, ChunkId node,
                          uint64_t size) {
  ChunkId best = kNoChunk;
  do {
    const ChunkRecord& chunk = chunks[node];
    const bool fits = chunk.size >= size;
    best = fits ? node : best;
    node = fits ? chunk.left : chunk.right;
  } while (node != kNoChunk);
  return best;
}

inline ChunkId First(const ChunkTable& chunks, ChunkId node) {
  while (chunks[node].left != kNoChunk) node = chunks[node].left;
  return node;
}

// Calls `visit` from the last chunk to the first, while it returns true.
template <typename Visit>
bool VisitBackwards(const ChunkTable& chunks, ChunkId node, Visit& visit) {
  for (; node != kNoChunk; node = chunks[node].left) {
    if (!VisitBackwards(chunks, chunks[node].right, visit) || !visit(node)) {
      return false;
    }
  }
  return true;
}

}  // namespace bfc::internal::treap

#endif  // BFC_ALLOCATOR_CORE_TREAP_H_
