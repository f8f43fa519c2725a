// The part of PyTorchBlockPool that is `expandable_segments`.
#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"
#include "allocator/policy/pytorch_block_pool.h"

namespace bfc::internal {

Bytes PyTorchBlockPool::InWholePages(Bytes size) const {
  return Raw(PagesIn(size, page_size())) * page_size();
}

Bytes PyTorchBlockPool::InPages(Bytes size) const {
  return InWholePages(size + page_size() - Bytes{1});
}

// A block that unmapped space follows counts as both together, and gives way to
// the next in order if that is smaller.
ChunkId PyTorchBlockPool::PassOverGrowable(ChunkId id, Bytes size) {
  const auto reach = [this](ChunkId block) {
    const ChunkId next = arena_[block].next;
    return arena_[block].size +
           (IsUnmapped(next) ? arena_[next].size : kNoBytes);
  };
  absl::InlinedVector<ChunkId, 16> passed;
  const absl::Cleanup put_back = [&] {
    for (const ChunkId block : passed) arena_.Attach(block);
  };
  while (IsUnmapped(arena_[id].next)) {
    passed.push_back(id);
    arena_.Detach(id);
    const ChunkId next = arena_.BestFit(size);
    if (next == kNoChunk || reach(next) >= reach(id)) break;
    id = next;
  }
  return id;
}

// The lowest run of unmapped and free chunks that is long enough.
ChunkId PyTorchBlockPool::FindRoomToGrow(Bytes size) {
  for (const auto& [address, unmapped] : unmapped_) {
    const ChunkId before = arena_[unmapped].previous;
    const ChunkId start = arena_[before].idle() ? before : unmapped;
    Bytes run{};
    for (ChunkId id = start; run < size && arena_[id].idle();
         id = arena_[id].next) {
      run += arena_[id].size;
    }
    // A request larger than any range fails in this one as well as in a new
    // one.
    if (run >= size || arena_[unmapped].size > context_.supply.limit())
      return start;
  }
  return AddRange(kNoBytes);
}

ChunkId PyTorchBlockPool::AddRange(Bytes least) {
  Supply& supply = context_.supply;
  const Bytes device = supply.limit();
  const std::optional<Extent> range =
      supply.Reserve(InPages(std::max(least, device + device / 8)));
  if (!range) return kNoChunk;
  absl::Cleanup give_back = [&] {
    unmapped_.erase(range->begin);
    supply.Unreserve(*range);
  };
  ChunkId& id = unmapped_[range->begin];
  id = AddRegion(*range);
  std::move(give_back).Cancel();
  arena_.Detach(id);
  arena_[id].set_state(ChunkState::kSetAside);
  return id;
}

// PyTorch takes pages one by one, and gives them back when one is refused. The
// device's peak shows that.
bool PyTorchBlockPool::Commit(Extent pages) {
  Supply& supply = context_.supply;
  if (supply.Commit(pages)) return true;
  const Extent granted = Extent::At(pages.begin, InWholePages(supply.room()));
  if (!granted.empty() && granted.end < pages.end && supply.Commit(granted)) {
    supply.Release(granted);
  }
  return false;
}

// Maps up to `size` at the start of an unmapped chunk, and returns the free
// chunk that those pages become part of.
ChunkId PyTorchBlockPool::Map(ChunkId unmapped, Bytes size) {
  arena_.Reserve();
  const Extent stretch = arena_[unmapped].extent();
  const Extent pages = stretch.Within(Extent::At(stretch.begin, InPages(size)));
  if (!Commit(pages)) return kNoChunk;
  auto entry = unmapped_.extract(stretch.begin);
  if (pages != stretch) {
    entry.key() = pages.end;
    entry.mapped() = arena_.Split(unmapped, pages.size());
    unmapped_.insert(std::move(entry));
  }
  context_.supply.Tell(pages, MemoryChange::kHeld, key_.pool);
  return arena_.Coalesce(unmapped);
}

Extent PyTorchBlockPool::PagesInside(ChunkId id) const {
  const Extent chunk = arena_[id].extent();
  const Address base = arena_.RegionAt(chunk.begin)->extent.begin;
  return {base + InPages(chunk.begin - base),
          base + InWholePages(chunk.end - base)};
}

// Unmaps the whole pages inside a free chunk, and returns their size.
Bytes PyTorchBlockPool::Unmap(ChunkId id) {
  const Extent chunk = arena_[id].extent();
  const Extent pages = PagesInside(id);
  if (pages.empty() || !context_.quiesce()) return kNoBytes;
  arena_.Reserve();
  ChunkId& entry = unmapped_[pages.begin];

  arena_.Detach(id);
  if (chunk.begin < pages.begin) {
    arena_.Attach(
        std::exchange(id, arena_.Split(id, pages.begin - chunk.begin)));
  }
  if (pages.end < chunk.end) arena_.Attach(arena_.Split(id, pages.size()));
  arena_[id].set_state(ChunkState::kSetAside);
  entry = id;
  if (IsUnmapped(arena_[id].next)) {
    unmapped_.erase(pages.end);
    arena_.AbsorbNext(id);
  }
  if (IsUnmapped(arena_[id].previous)) {
    unmapped_.erase(pages.begin);
    id = arena_[id].previous;
    arena_.AbsorbNext(id);
  }
  context_.supply.Tell(pages, MemoryChange::kReleased, key_.pool);
  context_.supply.Release(pages);

  if (arena_[id].previous == kNoChunk && arena_[id].next == kNoChunk) {
    const Extent range = arena_[id].extent();
    unmapped_.erase(range.begin);
    arena_.Coalesce(id);
    RemoveRegion(range.begin);
    context_.supply.Unreserve(range);
  }
  return pages.size();
}

const RegionRecord* PyTorchBlockPool::Restore(Bytes offset, Bytes size) {
  if (std::max(offset, size) > kMaxBytes || size != RoundUp(size, kGranule)) {
    return nullptr;
  }
  if (!rules().expandable()) {
    const ChunkId id = AddSegment(size);
    return id == kNoChunk ? nullptr : arena_.RegionAt(arena_[id].address);
  }
  if (offset != InPages(offset) || size != InPages(size) ||
      (arena_.regions().empty() && AddRange(offset + size) == kNoChunk)) {
    return nullptr;
  }
  const RegionRecord& range = arena_.regions().begin()->second;
  const Extent pages = Extent::At(range.extent.begin + offset, size);
  const auto above = unmapped_.upper_bound(pages.begin);
  if (above == unmapped_.begin()) return nullptr;
  ChunkId id = std::prev(above)->second;
  const Extent stretch = arena_[id].extent();
  if (pages.end > stretch.end || size > context_.supply.room()) return nullptr;
  if (stretch.begin < pages.begin) {
    arena_.Reserve();
    ChunkId& upper = unmapped_[pages.begin];
    id = upper = arena_.Split(id, pages.begin - stretch.begin);
  }
  return Map(id, size) == kNoChunk ? nullptr : &range;
}

}  // namespace bfc::internal
