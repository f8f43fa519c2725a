#include "allocator/core/treap.h"

#include <cstdint>

#include "allocator/core/chunk_table.h"

namespace bfc::internal::treap {
namespace {

// Of the address, so that a repeated step builds the same trees again and the
// processor can predict their branches.
uint64_t Priority(const ChunkRecord& chunk) {
  uint64_t bits = Raw(chunk.address) * 0x9E3779B97F4A7C15;
  bits ^= bits >> 32;
  return bits * 0x9E3779B97F4A7C15;
}

}  // namespace

void Insert(ChunkTable& chunks, ChunkId& root, ChunkId id) {
  ChunkRecord& chunk = chunks[id];
  const uint64_t priority = Priority(chunks[id]);
  ChunkId parent = kNoChunk;
  ChunkId* link = &root;
  while (*link != kNoChunk && Priority(chunks[*link]) > priority) {
    parent = *link;
    ChunkRecord& above = chunks[parent];
    link = FitsBetter(chunk, above) ? &above.left : &above.right;
  }
  ChunkId rest = *link;
  *link = id;
  chunk.parent = parent;

  // Deals the displaced subtree out to the new node's two sides.
  ChunkId* low_link = &chunk.left;
  ChunkId* high_link = &chunk.right;
  ChunkId low_parent = id;
  ChunkId high_parent = id;
  while (rest != kNoChunk) {
    ChunkRecord& node = chunks[rest];
    if (FitsBetter(node, chunk)) {
      *low_link = rest;
      node.parent = low_parent;
      low_parent = rest;
      low_link = &node.right;
      rest = node.right;
    } else {
      *high_link = rest;
      node.parent = high_parent;
      high_parent = rest;
      high_link = &node.left;
      rest = node.left;
    }
  }
  *low_link = kNoChunk;
  *high_link = kNoChunk;
}

void Remove(ChunkTable& chunks, ChunkId& root, ChunkId id) {
  const ChunkRecord& chunk = chunks[id];
  ChunkId parent = chunk.parent;
  ChunkId* link = &LinkFromParent(chunks, root, id);
  // Zips the two subtrees together in its place.
  ChunkId low = chunk.left;
  ChunkId high = chunk.right;
  while (low != kNoChunk && high != kNoChunk) {
    const bool low_on_top = Priority(chunks[low]) > Priority(chunks[high]);
    const ChunkId top = low_on_top ? low : high;
    ChunkRecord& node = chunks[top];
    *link = top;
    node.parent = parent;
    parent = top;
    link = low_on_top ? &node.right : &node.left;
    low = low_on_top ? *link : low;
    high = low_on_top ? high : *link;
  }
  *link = low != kNoChunk ? low : high;
  chunks[*link].parent = parent;
}

}  // namespace bfc::internal::treap
