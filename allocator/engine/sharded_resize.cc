// Which locks and whose pages a resize gets.
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/base/allocation.h"
#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/sharded_engine.h"
#include "allocator/growth/grower.h"

namespace bfc::internal {

absl::StatusOr<Address> ShardedEngine::AttemptResize(Address address,
                                                     Bytes bytes,
                                                     bool may_move) {
  Address resized = kNoAddress;
  const auto resize_in = [&](Heap& heap, Grower::Donors donors) {
    const ChunkId id = heap.arena.FindLive(address);
    if (id == kNoChunk) return false;
    if (bytes > supply().limit()) return true;
    if (device().capturing()) donors = {};
    const Allocation old =
        observers().empty() ? Allocation() : heap.Describe(id);
    // What can move leaves a zone that its size no longer belongs in.
    if (!may_move ||
        heap.arena.ZoneFor(RoundUp(bytes, kGranule)) == heap.arena[id].zone) {
      resized = heap.ResizeInPlace(id, bytes, donors);
    }
    if (may_move && resized == kNoAddress)
      resized = heap.Relocate(id, bytes, donors);
    for (Observer* observer : observers()) {
      if (resized == kNoAddress) break;
      observer->OnFree(old);
      observer->OnAllocate(heap.Describe(heap.arena.FindLive(resized)), 0);
    }
    return true;
  };

  absl::Status status = WithHeapOf(
      address,
      [&](Heap& heap) {
        Grower* const own = heap.grower.get();
        return resize_in(heap, {&own, 1});
      },
      /*freeing=*/false);
  if (!status.ok()) return status;
  // Only near the limit can other shards' pages, or a wait, make a difference.
  if (resized == kNoAddress && options().growth == Growth::kPaged &&
      bytes <= supply().limit() &&
      supply().room() < bytes + 2 * supply().unit()) {
    UntilDone([&](const AllLocked&) {
      std::vector<Grower*> donors;
      for (Shard* shard : shards_.all()) {
        shard->locked_heap().Flush();
        donors.push_back(shard->locked_heap().grower.get());
      }
      supply().OpenHeadroom(true);
      const absl::Cleanup close = [&] { supply().OpenHeadroom(false); };
      for (Shard* shard : shards_.all()) {
        if (!resize_in(shard->locked_heap(), donors)) continue;
        peaks_.Settle(shards_.all(), shard);
        break;
      }
      return resized != kNoAddress;
    });
  }
  WatchForIdlePages();
  return resized;
}

}  // namespace bfc::internal
