#ifndef BFC_ALLOCATOR_CORE_SIZE_CACHE_H_
#define BFC_ALLOCATOR_CORE_SIZE_CACHE_H_

#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"

namespace bfc::internal {

// The small chunks that were freed last, in a stack for each size. A job that
// asks for the size again is spared a merge, a search and a split.
// Not thread-safe.
class SizeCache {
 public:
  static constexpr Bytes kLargest{64 << 10};
  static constexpr uint32_t kDepth = 8192;

  // kNoChunk if there is none.
  ChunkId Top(Bytes size) const { return stacks_[IndexOf(size)].top; }
  void Pop(Bytes size, const ChunkRecord& top) {
    Stack& stack = stacks_[IndexOf(size)];
    stack.top = top.next_set_aside;
    --stack.depth;
  }

  bool HasRoom(Bytes size) const {
    return stacks_[IndexOf(size)].depth < kDepth;
  }
  void Push(Bytes size, ChunkId id, ChunkRecord& chunk) {
    Stack& stack = stacks_[IndexOf(size)];
    chunk.next_set_aside = std::exchange(stack.top, id);
    ++stack.depth;
    used_ = true;
  }

  // The smallest size first, and the newest of a size. `visit` may change the
  // chunk that it is given.
  template <typename Visit>
  void VisitAll(const ChunkTable& chunks, Visit visit) const {
    if (!used_) return;
    for (const Stack& stack : stacks_) {
      for (ChunkId id = stack.top; id != kNoChunk;) {
        visit(std::exchange(id, chunks[id].next_set_aside));
      }
    }
  }
  bool used() const { return used_; }
  void Clear() {
    if (std::exchange(used_, false)) stacks_ = {};
  }

 private:
  struct Stack {
    ChunkId top = kNoChunk;
    uint32_t depth = 0;
  };

  static size_t IndexOf(Bytes size) {
    assert(size <= kLargest);
    return Raw(size) / Raw(kGranule);
  }

  bool used_ = false;  // Since it was cleared.
  std::array<Stack, Raw(kLargest) / Raw(kGranule) + 1> stacks_ = {};
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_SIZE_CACHE_H_
