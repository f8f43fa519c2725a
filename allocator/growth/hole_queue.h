#ifndef BFC_ALLOCATOR_GROWTH_HOLE_QUEUE_H_
#define BFC_ALLOCATOR_GROWTH_HOLE_QUEUE_H_

#include <compare>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"

namespace bfc::internal {

// The large holes of an arena that may still have memory to spare.
//
// At the limit most holes have given their pages away, so a search of the free
// index would take time in proportion to them. This queue forgets such a hole
// until it changes. It starts with the first search, must hear of every new
// hole while it runs, and stops by itself when searches do. Not thread-safe.
class HoleQueue {
 public:
  enum class Reply { kForget, kKeep, kKeepAndStop };

  explicit HoleQueue(const Arena& arena) : arena_(arena) {}

  // Is called when it starts or stops.
  std::function<void()> on_switch = [] {};

  bool running() const { return running_; }
  void Note(ChunkId id) noexcept;
  void Stop() noexcept;
  // Whether there has been a search since it was last asked.
  bool TakeSearched() { return std::exchange(searched_, false); }

  // Visits the holes of at least `smallest`, largest first.
  void Search(Bytes smallest, absl::FunctionRef<Reply(ChunkId)> visit);

  size_t metadata_bytes() const { return heap_.capacity() * sizeof(Entry); }

 private:
  struct Entry {
    Bytes size;
    Address address;
    ChunkId id;

    auto operator<=>(const Entry&) const = default;
  };

  Entry EntryOf(ChunkId id) const {
    return {arena_[id].size, arena_[id].address, id};
  }
  void Start(Bytes smallest);

  const Arena& arena_;
  bool running_ = false;
  bool searched_ = false;
  Bytes smallest_{};
  // Starting again costs no more than this many notes did.
  size_t most_entries_ = 0;
  std::vector<Entry> heap_;  // Some are stale, and some are there twice.
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_GROWTH_HOLE_QUEUE_H_
