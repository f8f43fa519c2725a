#ifndef BFC_ALLOCATOR_POLICY_PYTORCH_CACHE_H_
#define BFC_ALLOCATOR_POLICY_PYTORCH_CACHE_H_

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "allocator/base/allocation.h"
#include "allocator/base/extent.h"
#include "allocator/base/op_name.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/usage.h"
#include "allocator/growth/supply.h"
#include "allocator/policy/pytorch_block_pool.h"
#include "allocator/policy/pytorch_rules.h"

namespace bfc::internal {

// Places every buffer where PyTorch's caching allocator does: which block pool
// a request goes to, and what is tried, in which order, when nothing there
// fits.
//
// A call that throws std::bad_alloc loses no memory. Not thread-safe.
class PyTorchCache {
 public:
  struct Block {
    PyTorchBlockPool* block_pool = nullptr;
    ChunkId id = kNoChunk;

    explicit operator bool() const { return id != kNoChunk; }
    ChunkRecord& chunk() const { return block_pool->arena()[id]; }
  };
  using BlockPools = std::map<PyTorchBlockPool::Key, PyTorchBlockPool>;

  // PyTorchBlockPool::Context describes `quiesce`.
  PyTorchCache(const PyTorchRules& rules, Supply& supply,
               std::function<bool()> quiesce)
      : context_{rules, supply, std::move(quiesce)} {}

  // All that PyTorch tries before it empties its cache.
  Block Allocate(const Request& request, const OpLabel& label);
  // Its last try. The free blocks are not searched again.
  Block EmptyAndAllocate(const Request& request, const OpLabel& label);
  // A buffer of `bytes` in exactly this free stretch, of whichever block pool.
  Block AllocateAt(Extent extent, Bytes bytes, const OpLabel& label);

  // A free has two steps, between which the block is pending.
  void Retire(Block block);
  void Recycle(Block block);

  // Gives idle memory back until `wanted` has gone, and returns how much did.
  // A private pool keeps its own until it is released.
  Bytes ReleaseIdle(Bytes wanted);
  Bytes ReleasableBytes() const;
  Pool CreatePool();
  bool HasPool(Pool pool) const {
    return pool == Pool::kCommon || private_pools_.contains(pool);
  }
  void ReleasePool(Pool pool) { private_pools_.erase(pool); }

  Block FindLive(Address address);
  // Null if `address` is in no segment.
  PyTorchBlockPool* BlockPoolAt(Address address) const;
  PyTorchBlockPool& BlockPoolFor(const PyTorchBlockPool::Key& key);
  // The size that PyTorch would look for.
  Bytes SizeOf(const Request& request) const;
  Bytes RequestedOf(const ChunkRecord& live) const;
  void RankNextSegment(uint16_t rank) { context_.next_rank = rank; }

  const PyTorchRules& rules() const { return context_.rules; }
  const BlockPools& block_pools() const { return block_pools_; }
  // By each segment's first address.
  const std::map<Address, PyTorchBlockPool*>& owners() const {
    return context_.owners;
  }
  Usage& usage() { return usage_; }
  const Usage& usage() const { return usage_; }

 private:
  bool MayRelease(const PyTorchBlockPool& block_pool) const {
    return !private_pools_.contains(block_pool.key().pool);
  }
  // Whether garbage collection looks at it.
  bool Ages(const PyTorchBlockPool& block_pool) const {
    return rules().collects_garbage() && !block_pool.key().small &&
           block_pool.key().pool == Pool::kCommon;
  }
  void CollectGarbage();
  Block Take(Block free, const Request& request, const OpLabel& label);
  Block Carve(Block free, Extent extent, Bytes bytes, const OpLabel& label);

  PyTorchBlockPool::Context context_;
  BlockPools block_pools_;
  // Whether some block has turned out not to begin at a multiple of 512.
  bool odd_blocks_ = false;
  std::array<PyTorchBlockPool*, 2> recent_ = {};  // The last large, and small.
  std::set<Pool> private_pools_;
  uint64_t pools_created_ = 0;
  Usage usage_;
  // Requests whose padding is too large for a chunk's record.
  std::map<Address, Bytes> hugely_padded_;
  // A segment's age is how many searches there have been since it fell idle.
  uint64_t searches_ = 0;
  std::map<Address, uint64_t> idle_since_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_POLICY_PYTORCH_CACHE_H_
