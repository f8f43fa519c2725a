#include "allocator/core/pairing_heap.h"

#include "allocator/core/chunk_table.h"

namespace bfc::internal::pairing_heap {
namespace {

// Puts the later of two roots under the other, and returns that other, whose
// `right` and `parent` are left for the caller to set.
inline ChunkId Meld(ChunkTable& chunks, ChunkId a, ChunkId b) {
  const bool a_first = ComesBefore(chunks[a], chunks[b]);
  const ChunkId top = a_first ? a : b;
  const ChunkId under = a_first ? b : a;
  const ChunkId sibling = chunks[top].left;
  chunks[under].right = sibling;
  chunks[under].parent = top;
  chunks[sibling].parent = under;
  chunks[top].left = under;
  return top;
}

// Makes one heap of a list of siblings: in pairs going forwards, then all the
// pairs coming back.
inline ChunkId MeldSiblings(ChunkTable& chunks, ChunkId next) {
  ChunkId pairs = kNoChunk;
  do {
    ChunkId pair = next;
    const ChunkId partner = chunks[pair].right;
    next = kNoChunk;
    if (partner != kNoChunk) {
      next = chunks[partner].right;
      pair = Meld(chunks, pair, partner);
    }
    chunks[pair].right = pairs;
    pairs = pair;
  } while (next != kNoChunk);

  ChunkId root = pairs;
  for (ChunkId pair = chunks[root].right; pair != kNoChunk; pair = next) {
    next = chunks[pair].right;
    root = Meld(chunks, root, pair);
  }
  return root;
}

}  // namespace

void Insert(ChunkTable& chunks, ChunkId& root, ChunkId id) {
  chunks[id].left = kNoChunk;
  root = Meld(chunks, root, id);
  chunks[root].right = chunks[root].parent = kNoChunk;
}

void Remove(ChunkTable& chunks, ChunkId& root, ChunkId id) {
  const ChunkRecord& chunk = chunks[id];
  const ChunkId parent = chunk.parent;
  ChunkId heir = chunk.right;
  if (chunk.left != kNoChunk) {
    // The children all come after `chunk`, so their heap can take its place.
    heir = MeldSiblings(chunks, chunk.left);
    chunks[heir].right = chunk.right;
    chunks[chunk.right].parent = heir;
  }
  chunks[heir].parent = parent;
  LinkFromParent(chunks, root, id) = heir;
}

}  // namespace bfc::internal::pairing_heap
