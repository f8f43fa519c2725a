#ifndef BFC_ALLOCATOR_CORE_FREE_INDEX_H_
#define BFC_ALLOCATOR_CORE_FREE_INDEX_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/pairing_heap.h"
#include "allocator/core/treap.h"

namespace bfc::internal {

// The free chunks of one zone, ordered for exact best fit.
//
// There are 64 size classes per doubling, and a two-level bitmap of those in
// use. A class keeps its first chunk to hand, and any others in a heap if they
// must be of one size, else in a tree. The newest chunk stays out of all that,
// since it is often the next to be split or merged. Operations take amortised
// O(log n), and O(1) where a class holds one chunk. Not thread-safe.
class FreeIndex {
 public:
  FreeIndex() { Clear(); }

  void Clear() {
    newest_ = kNoChunk;
    classes_in_use_ = {};
    classes_.fill({});
    // The last class is always in use and holds kNoChunk, which ends searches.
    words_in_use_ = Bit(kWords - 1);
    classes_in_use_[kWords - 1] = Bit(63);
  }

  // The first chunk of at least `size` in the order of FitsBetter().
  [[gnu::always_inline]] ChunkId BestFit(const ChunkTable& chunks,
                                         Bytes size) const {
    const ChunkId filed = BestFiled(chunks, size);
    return NewestFitsBetter(chunks, filed, size) ? newest_ : filed;
  }

  // The two halves of BestFit().
  [[gnu::always_inline]] ChunkId BestFiled(const ChunkTable& chunks,
                                           Bytes size) const {
    const ChunkId first = classes_[FirstInUse(ClassOf(size))].first;
    if (chunks[first].size >= size) [[likely]]
      return first;
    return BestAfterFirst(chunks, size);
  }
  [[gnu::always_inline]] bool NewestFitsBetter(const ChunkTable& chunks,
                                               ChunkId filed,
                                               Bytes size) const {
    const ChunkRecord& newest = chunks[newest_];
    const ChunkRecord& other = chunks[filed];
    if (newest.size == other.size) return FitsBetter(newest, other);
    // If it is too small, the difference wraps.
    return newest.size - size < other.size - size;
  }

  [[gnu::always_inline]] void Insert(ChunkTable& chunks, ChunkId id) {
    const ChunkId older = newest_;
    newest_ = id;
    if (older != kNoChunk) File(chunks, older);
  }

  // Requires that the chunk's address is as it was inserted.
  [[gnu::always_inline]] void Remove(ChunkTable& chunks, ChunkId id) {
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
      if (id == kNoChunk) return true;
      if (newest != kNoChunk && FitsBetter(chunks[id], chunks[newest]) &&
          !visit(std::exchange(newest, kNoChunk))) {
        return false;
      }
      return visit(id);
    };
    for (size_t word = kWords; word-- > 0;) {
      for (uint64_t bits = classes_in_use_[word]; bits != 0;) {
        const size_t bit = std::bit_width(bits) - 1;
        bits ^= Bit(bit);
        const SizeClass& members = classes_[word * 64 + bit];
        const bool more =
            word * 64 < kOneSizeClasses
                ? pairing_heap::VisitAll(chunks, members.others, merged)
                : treap::VisitBackwards(chunks, members.others, merged);
        if (!more || !merged(members.first)) return;
      }
    }
    if (newest != kNoChunk) visit(newest);
  }

  ChunkId newest() const { return newest_; }
  // Drops the newest chunk, and puts another or kNoChunk in its place.
  void ReplaceNewest(ChunkId id) { newest_ = id; }
  // Remove() for a chunk that is not the newest.
  [[gnu::always_inline]] void Unfile(ChunkTable& chunks, ChunkId id) {
    const size_t size_class = chunks[id].size_class;
    assert(id != newest_ && size_class == ClassOf(chunks[id].size));
    SizeClass& members = classes_[size_class];
    if (members.others == kNoChunk) {
      assert(members.first == id);
      members.first = kNoChunk;
      uint64_t& bits = classes_in_use_[size_class / 64];
      bits ^= Bit(size_class);
      words_in_use_ ^= uint64_t{bits == 0} << size_class / 64;
    } else if (size_class < kOneSizeClasses) {
      if (id == members.first) id = members.first = members.others;
      pairing_heap::Remove(chunks, members.others, id);
    } else if (id == members.first) {
      members.first = treap::TakeFirst(chunks, members.others);
    } else {
      treap::Remove(chunks, members.others, id);
    }
  }

 private:
  // A word per doubling, from 2^8 up. Sizes from 1 TiB share a class.
  static constexpr size_t kWords = 32;

  // Below 32 KiB, a class is no wider than a granule.
  static constexpr size_t kOneSizeClasses = 7 * 64;

  struct SizeClass {
    ChunkId first = kNoChunk;
    ChunkId others = kNoChunk;  // The root of their heap or tree.
  };

  static constexpr uint64_t Bit(size_t index) {
    return uint64_t{1} << index % 64;
  }
  // The position of the top bit, then the six bits below it. That is how a
  // double begins, and without lzcnt a conversion is faster than counting bits.
  static size_t ClassOf(Bytes size) {
    constexpr auto leading_bits = [](Bytes bytes) {
      const auto value = static_cast<double>(static_cast<int64_t>(bytes));
      return std::bit_cast<uint64_t>(value) >> (52 - 6);
    };
    return std::min(leading_bits(size) - leading_bits(kGranule),
                    kWords * 64 - 2);
  }

  [[gnu::always_inline]] size_t FirstInUse(size_t least) const {
    const size_t word = least / 64;
    const uint64_t bits = classes_in_use_[word] >> least % 64;
    if (bits != 0) return least + Lowest(bits);
    const size_t next = word + 1 + Lowest(words_in_use_ >> word >> 1);
    return next * 64 + Lowest(classes_in_use_[next]);
  }
  static size_t Lowest(uint64_t bits) {
    return static_cast<unsigned>(__builtin_ctzll(bits));
  }

  // For when the first chunk of the request's own class is too small.
  [[gnu::always_inline]] ChunkId BestAfterFirst(const ChunkTable& chunks,
                                                Bytes size) const {
    const size_t size_class = ClassOf(size);
    const ChunkId fit =
        treap::LowerBound(chunks, classes_[size_class].others, size);
    if (fit != kNoChunk) return fit;
    return classes_[FirstInUse(size_class + 1)].first;
  }

  [[gnu::always_inline]] void File(ChunkTable& chunks, ChunkId id) {
    const size_t size_class = ClassOf(chunks[id].size);
    chunks[id].size_class = static_cast<uint32_t>(size_class);
    SizeClass& members = classes_[size_class];
    if (members.first == kNoChunk) {
      members.first = id;
      classes_in_use_[size_class / 64] |= Bit(size_class);
      words_in_use_ |= Bit(size_class / 64);
      return;
    }
    if (FitsBetter(chunks[id], chunks[members.first])) {
      std::swap(id, members.first);
    }
    if (members.others != kNoChunk) {
      return size_class < kOneSizeClasses
                 ? pairing_heap::Insert(chunks, members.others, id)
                 : treap::Insert(chunks, members.others, id);
    }
    members.others = id;
    chunks[id].left = chunks[id].right = chunks[id].parent = kNoChunk;
  }

  ChunkId newest_ = kNoChunk;
  uint64_t words_in_use_ = 0;
  std::array<uint64_t, kWords> classes_in_use_ = {};
  std::array<SizeClass, kWords * 64> classes_ = {};
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_FREE_INDEX_H_
