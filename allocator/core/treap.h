// A search tree of free chunks in the order of FitsBetter(), linked through
// their records. A node's priority is a hash, so the expected depth
// is O(log n) and no balance is stored.
#ifndef BFC_ALLOCATOR_CORE_TREAP_H_
#define BFC_ALLOCATOR_CORE_TREAP_H_

#include <cstdint>

#include "allocator/core/chunk_table.h"

namespace bfc::internal::treap {

void Insert(ChunkTable& chunks, ChunkId& root, ChunkId id);
void Remove(ChunkTable& chunks, ChunkId& root, ChunkId id);

// The first chunk of at least `size`, or kNoChunk.
inline ChunkId LowerBound(const ChunkTable& chunks, ChunkId node, Bytes size) {
  ChunkId best = kNoChunk;
  while (node != kNoChunk) {
    const ChunkRecord& chunk = chunks[node];
    const bool fits = chunk.size >= size;
    best = fits ? node : best;
    node = fits ? chunk.left : chunk.right;
  }
  return best;
}

// Removes and returns the first chunk of a tree that has one.
inline ChunkId TakeFirst(ChunkTable& chunks, ChunkId& root) {
  ChunkId* link = &root;
  while (chunks[*link].left != kNoChunk) link = &chunks[*link].left;
  const ChunkId id = *link;
  const ChunkRecord& chunk = chunks[id];
  *link = chunk.right;
  chunks[chunk.right].parent = chunk.parent;
  return id;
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
