#ifndef BFC_ALLOCATOR_ENGINE_SHARD_H_
#define BFC_ALLOCATOR_ENGINE_SHARD_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "allocator/allocation.h"
#include "allocator/backing/backing.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/extent.h"
#include "allocator/engine/biased_lock.h"
#include "allocator/engine/grower.h"
#include "allocator/engine/pending_frees.h"
#include "allocator/engine/supply.h"
#include "allocator/engine/thread_state.h"
#include "allocator/options.h"

namespace bfc::internal {

// What the shards of one allocator have in common.
struct Commons {
  const Options options;
  Supply supply;
  std::atomic<uint64_t> timing_count = 0;
  // These two change only while all shards are locked.
  uint64_t safe_frontier = 0;
  std::atomic<uint32_t> shard_count = 0;
};

// A complete allocator over its own addresses: an arena, its growth, and its
// pending frees. Every method but MayContain() requires `lock`.
class alignas(128) Shard {
 public:
  // What the shard may have out before the whole allocator could be at a peak.
  struct Allowance {
    uint64_t bytes_in_use = 0;
    uint64_t requested_bytes = 0;
  };

  Shard(Commons& commons, uint32_t index);
  ~Shard();

  // By best fit, growing if need be. kNoChunk if that fails. Requires a valid
  // request. Throws std::bad_alloc if there is no memory for bookkeeping.
  ChunkId Allocate(const Request& request, const ChunkLabel& label,
                   Grower::Donors donors);
  // By best fit among the addresses that it has.
  ChunkId Lend(const Request& request, const ChunkLabel& label,
               Grower::Donors donors);
  // The last resort: anywhere at all that the request can go, in O(holes).
  ChunkId Scavenge(const Request& request, const ChunkLabel& label,
                   Grower::Donors donors);

  // These take a live chunk.
  void Free(ChunkId id);
  void RecordStream(ChunkId id, Stream stream);
  Allocation Describe(ChunkId id) const;

  bool OverAllowance() const {
    return arena.usage().bytes_in_use > allowance.bytes_in_use ||
           arena.usage().requested_bytes > allowance.requested_bytes;
  }
  // False only if `address` is surely another's.
  bool MayContain(uint64_t address) const {
    return lowest_.load(std::memory_order_relaxed) <= address &&
           address < highest_.load(std::memory_order_relaxed);
  }
  uint64_t LargestFree() const;
  uint64_t metadata_bytes() const;

  BiasedLock lock;
  Allowance allowance;
  Arena arena;
  const std::unique_ptr<Grower> grower;
  PendingFrees pending;
  // The thread that last took the lock to allocate.
  std::atomic<ThreadState*> resident = nullptr;

 private:
  // The chunk in which an allocation would start, and all that it would cover.
  struct Place {
    ChunkId chunk = kNoChunk;
    Extent extent;
  };

  ChunkId BestFit(const Request& request, uint64_t size) const;
  std::optional<Place> BestPlace(const Request& request) const;
  std::optional<Place> PlaceInPending(const Request& request) const;
  std::optional<Place> PlaceNeedingFewestPages(const Request& request) const;
  std::optional<Place> PlaceAcrossPending(const Request& request) const;
  ChunkId AllocateAt(const std::optional<Place>& place, const Request& request,
                     const ChunkLabel& label, Grower::Donors donors);
  ChunkId Cut(const Place& place);
  void Detach(ChunkId id);
  void Attach(ChunkId id);
  void Recycle(ChunkId id);
  void WidenBounds();

  Commons& commons_;
  StreamEvents* const events_;
  // Of each live chunk that has any; that of the allocation first.
  absl::flat_hash_map<ChunkId, absl::InlinedVector<Stream, 2>> streams_;
  alignas(64) std::atomic<uint64_t> lowest_ = UINT64_MAX;
  std::atomic<uint64_t> highest_ = 0;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_SHARD_H_
