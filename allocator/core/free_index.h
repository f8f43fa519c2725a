#ifndef BFC_ALLOCATOR_CORE_FREE_INDEX_H_
#define BFC_ALLOCATOR_CORE_FREE_INDEX_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "absl/base/attributes.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/treap.h"

namespace bfc::internal {

// The free chunks of one arena, ordered for exact best fit.
//
// There are 64 size classes per doubling, a two-level bitmap of those in use,
// and a tree per class. The newest chunk stays out of all that, since it is
// often the next to be split or merged. Operations take O(log n), and O(1)
// where a class holds one chunk. Not thread-safe.
class FreeIndex {
 public:
  // The first chunk of at least `size` in the order of FitsBetter().
  ABSL_ATTRIBUTE_ALWAYS_INLINE ChunkId BestFit(const ChunkTable& chunks,
                                               uint64_t size) const {
    const ChunkId filed = BestFiled(chunks, size);
    const ChunkRecord& newest = chunks[newest_];
    if (newest.size < size) return filed;
    return filed == kNoChunk || FitsBetter(newest, chunks[filed]) ? newest_
                                                                  : filed;
  }

  ABSL_ATTRIBUTE_ALWAYS_INLINE void Insert(ChunkTable& chunks, ChunkId id) {
    const ChunkId older = newest_;
    newest_ = id;
    if (older != kNoChunk) File(chunks, older);
  }

  // Requires that the chunk's size and address are as they were inserted.
  ABSL_ATTRIBUTE_ALWAYS_INLINE void Remove(ChunkTable& chunks, ChunkId id) {
    if (id == newest_) {
      newest_ = kNoChunk;
    } else {
      Unfile(chunks, id);
    }
  }

  // Calls `visit` with each chunk, largest first, while it returns true.
  template <typename Visit>
  void VisitLargestFirst(const ChunkTable& chunks, Visit visit) const {
    ChunkId newest = newest_;
    auto merged = [&](ChunkId id) {
      if (newest != kNoChunk && FitsBetter(chunks[id], chunks[newest])) {
        if (!visit(newest)) return false;
        newest = kNoChunk;
      }
      return visit(id);
    };
    for (size_t word = kWords; word-- > 0;) {
      for (uint64_t bits = classes_in_use_[word]; bits != 0;) {
        const size_t bit = std::bit_width(bits) - 1;
        bits ^= uint64_t{1} << bit;
        if (!treap::VisitBackwards(chunks, roots_[word * 64 + bit], merged)) {
          return;
        }
      }
    }
    if (newest != kNoChunk) visit(newest);
  }

 private:
  static constexpr size_t kWords = 56;  // A word per doubling, from 2^8 up.

  // A double's exponent and the top six bits of its fraction.
  static size_t ClassOf(uint64_t size) {
    const auto value = static_cast<double>(static_cast<int64_t>(size));
    return (std::bit_cast<uint64_t>(value) >> 46) - (1023 + 8) * 64;
  }

  ABSL_ATTRIBUTE_ALWAYS_INLINE ChunkId BestFiled(const ChunkTable& chunks,
                                                 uint64_t size) const {
    const size_t size_class = ClassOf(size);
    if (const ChunkId root = roots_[size_class]; root != kNoChunk) {
      const ChunkId fit = treap::LowerBound(chunks, root, size);
      if (fit != kNoChunk) return fit;
    }
    size_t word = size_class / 64;
    uint64_t bits = classes_in_use_[word] & (~uint64_t{1} << size_class % 64);
    if (bits == 0) {
      const uint64_t words = words_in_use_ & (~uint64_t{1} << word);
      if (words == 0) return kNoChunk;
      word = std::countr_zero(words);
      bits = classes_in_use_[word];
    }
    return treap::First(chunks, roots_[word * 64 + std::countr_zero(bits)]);
  }

  ABSL_ATTRIBUTE_ALWAYS_INLINE void File(ChunkTable& chunks, ChunkId id) {
    ChunkRecord& chunk = chunks[id];
    const size_t size_class = ClassOf(chunk.size);
    ChunkId& root = roots_[size_class];
    if (root != kNoChunk) return treap::Insert(chunks, root, id);
    root = id;
    chunk.left = chunk.right = chunk.parent = kNoChunk;
    classes_in_use_[size_class / 64] |= uint64_t{1} << size_class % 64;
    words_in_use_ |= uint64_t{1} << size_class / 64;
  }

  ABSL_ATTRIBUTE_ALWAYS_INLINE void Unfile(ChunkTable& chunks, ChunkId id) {
    const ChunkRecord& chunk = chunks[id];
    const size_t size_class = ClassOf(chunk.size);
    ChunkId& root = roots_[size_class];
    if ((static_cast<uint32_t>(chunk.left) |
         static_cast<uint32_t>(chunk.right) |
         static_cast<uint32_t>(chunk.parent)) != 0) {
      return treap::Remove(chunks, root, id);
    }
    root = kNoChunk;
    uint64_t& bits = classes_in_use_[size_class / 64];
    bits ^= uint64_t{1} << size_class % 64;
    words_in_use_ ^= uint64_t{bits == 0} << size_class / 64;
  }

  ChunkId newest_ = kNoChunk;
  uint64_t words_in_use_ = 0;
  std::array<uint64_t, kWords> classes_in_use_ = {};
  std::array<ChunkId, kWords * 64> roots_ = {};
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_FREE_INDEX_H_
