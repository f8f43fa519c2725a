#include "allocator/growth/hole_queue.h"

#include <algorithm>
#include <cstddef>
#include <new>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"

namespace bfc::internal {

void HoleQueue::Note(ChunkId id) noexcept try {
  if (!running_ || arena_[id].state() != ChunkState::kFree ||
      arena_[id].size < smallest_) {
    return;
  }
  if (heap_.size() >= most_entries_) return Stop();
  heap_.push_back(EntryOf(id));
  std::ranges::push_heap(heap_);
} catch (const std::bad_alloc&) {
  Stop();
}

void HoleQueue::Stop() noexcept {
  running_ = false;
  heap_ = std::vector<Entry>();
  on_switch();
}

void HoleQueue::Start(Bytes smallest) {
  Stop();
  arena_.VisitLargestFirst([&](ChunkId id) {
    if (arena_[id].size < smallest) return false;
    heap_.push_back(EntryOf(id));
    return true;
  });
  std::ranges::make_heap(heap_);
  smallest_ = smallest;
  most_entries_ = 8 * heap_.size() + 256;
  running_ = true;
  on_switch();
}

void HoleQueue::Search(Bytes smallest,
                       absl::FunctionRef<Reply(ChunkId)> visit) {
  if (!running_ || smallest < smallest_) Start(smallest);
  searched_ = true;
  // An exception would leave entries out.
  absl::Cleanup stop = [this] { Stop(); };
  std::vector<Entry> kept;
  Entry last{};
  for (Reply reply{}; !heap_.empty() && reply != Reply::kKeepAndStop;) {
    std::ranges::pop_heap(heap_);
    const Entry entry = heap_.back();
    heap_.pop_back();
    if (entry == last || entry != EntryOf(entry.id) ||
        arena_[entry.id].state() != ChunkState::kFree) {
      continue;
    }
    last = entry;
    reply = visit(entry.id);
    if (reply != Reply::kForget) kept.push_back(entry);
  }
  for (const Entry& entry : kept) {
    heap_.push_back(entry);
    std::ranges::push_heap(heap_);
  }
  std::move(stop).Cancel();
}

}  // namespace bfc::internal
