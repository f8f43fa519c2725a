#include "allocator/policy/pytorch_cache.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

namespace bfc::internal {
namespace {

using Block = PyTorchCache::Block;

constexpr uint32_t kHugePadding = UINT32_MAX;

}  // namespace

// PyTorch has no alignment beyond its unit. For more, look for a block that
// holds the request wherever it begins.
Bytes PyTorchCache::SizeOf(const Request& request) const {
  const Bytes size = rules().Round(Bytes{request.bytes});
  const Bytes alignment{request.alignment};
  const Bytes unit = odd_blocks_ ? kGranule : 2 * kGranule;
  return alignment > unit ? size + alignment : size;
}

PyTorchBlockPool& PyTorchCache::BlockPoolFor(const PyTorchBlockPool::Key& key) {
  PyTorchBlockPool*& recent = recent_[key.small ? 1 : 0];
  if (recent == nullptr || recent->key() != key) {
    recent = &block_pools_.try_emplace(key, context_, key).first->second;
  }
  return *recent;
}

Block PyTorchCache::Allocate(const Request& request, const OpLabel& label) {
  const Bytes size = SizeOf(request);
  PyTorchBlockPool& block_pool =
      BlockPoolFor({request.pool, request.stream, PyTorchRules::IsSmall(size)});
  if (Ages(block_pool)) ++searches_;
  ChunkId id = block_pool.Search(size);
  if (id == kNoChunk) {
    if (rules().collects_garbage()) CollectGarbage();
    id = block_pool.Grow(size);
  }
  if (const Bytes wanted = std::max(size, rules().oversize());
      id == kNoChunk && wanted <= kMaxBytes && MayRelease(block_pool) &&
      block_pool.ReleaseOversize(wanted) >= wanted) {
    id = block_pool.Grow(size);
  }
  return Take({&block_pool, id}, request, label);
}

Block PyTorchCache::EmptyAndAllocate(const Request& request,
                                     const OpLabel& label) {
  ReleaseIdle(kMaxBytes);
  const Bytes size = SizeOf(request);
  PyTorchBlockPool& block_pool =
      BlockPoolFor({request.pool, request.stream, PyTorchRules::IsSmall(size)});
  return Take({&block_pool, block_pool.Grow(size)}, request, label);
}

Block PyTorchCache::Take(Block free, const Request& request,
                         const OpLabel& label) {
  if (!free) return {};
  const Bytes bytes{request.bytes};
  const Bytes size = rules().Round(bytes);
  Extent extent = free.chunk().extent();
  extent.begin =
      RoundUp(extent.begin, std::max(kGranule, Bytes{request.alignment}));
  if (extent.size() < size) {
    odd_blocks_ = true;
    return {};
  }
  if (rules().Splits(extent.size(), size)) extent.end = extent.begin + size;
  return Carve(free, extent, bytes, label);
}

Block PyTorchCache::AllocateAt(Extent extent, Bytes bytes,
                               const OpLabel& label) {
  PyTorchBlockPool* block_pool = BlockPoolAt(extent.begin);
  if (block_pool == nullptr || bytes == kNoBytes || bytes > extent.size() ||
      extent != extent.PagesInside(kGranule)) {
    return {};
  }
  const Block free = {block_pool, block_pool->FreeChunkAround(extent)};
  return free ? Carve(free, extent, bytes, label) : Block();
}

Block PyTorchCache::Carve(Block free, Extent extent, Bytes bytes,
                          const OpLabel& label) {
  Arena& arena = free.block_pool->arena();
  arena.Reserve();
  const bool hugely_padded = extent.size() - bytes >= Bytes{kHugePadding};
  if (hugely_padded) hugely_padded_[extent.begin] = bytes;
  // Recycle() must not allocate, so the entry is made now.
  if (Ages(*free.block_pool) && free.block_pool->IsWholeSegment(free.id)) {
    idle_since_.try_emplace(free.chunk().address);
  }

  ChunkId id = free.id;
  const Extent whole = arena[id].extent();
  arena.Detach(id);
  if (whole.begin < extent.begin) {
    arena.Attach(
        std::exchange(id, arena.Split(id, extent.begin - whole.begin)));
  }
  if (extent.end < whole.end) arena.Attach(arena.Split(id, extent.size()));
  arena.Allocate(
      id, hugely_padded ? extent.size() - Bytes{kHugePadding} : bytes, label);

  // The block pools share one count of allocations and actions.
  ChunkRecord& chunk = arena[id];
  chunk.action_count = usage_.NoteAllocation(chunk.size, bytes);
  chunk.allocation_id = usage_.allocations;
  usage_.largest_alloc_size = std::max(usage_.largest_alloc_size, chunk.size);
  return {free.block_pool, id};
}

Bytes PyTorchCache::RequestedOf(const ChunkRecord& live) const {
  return live.padding == kHugePadding ? hugely_padded_.at(live.address)
                                      : live.requested();
}

void PyTorchCache::Retire(Block block) {
  ChunkRecord& chunk = block.chunk();
  const uint64_t action = usage_.NoteFree(chunk.size, RequestedOf(chunk));
  if (chunk.padding == kHugePadding) hugely_padded_.erase(chunk.address);
  block.block_pool->arena().Retire(block.id);
  chunk.set_state(ChunkState::kPending);
  chunk.action_count = chunk.freed_at_count = action;
}

void PyTorchCache::Recycle(Block block) {
  block.id = block.block_pool->arena().Coalesce(block.id);
  if (Ages(*block.block_pool) && block.block_pool->IsWholeSegment(block.id)) {
    idle_since_.find(block.chunk().address)->second = searches_;
  }
}

// In rounds, each of which releases the idle segments of at least the mean age.
void PyTorchCache::CollectGarbage() {
  const Supply::Ledger ledger = context_.supply.ledger();
  const Bytes mark = rules().GarbageMark(ledger.limit);
  if (ledger.held <= mark) return;
  std::erase_if(idle_since_, [this](const auto& entry) {
    return !context_.owners.contains(entry.first);
  });
  std::vector<std::pair<Block, uint64_t>> ages;
  for (const auto& [address, block_pool] : context_.owners) {
    const ChunkId id = block_pool->arena().RegionAt(address)->first;
    if (!Ages(*block_pool) || !block_pool->IsWholeSegment(id)) continue;
    ages.emplace_back(Block{block_pool, id}, searches_ - idle_since_[address]);
  }
  for (Bytes held = ledger.held; held > mark && !ages.empty();) {
    uint64_t total = 0;
    for (const auto& [block, age] : ages) total += age;
    const double mean = static_cast<double>(total) / ages.size();
    std::erase_if(ages, [&](const auto& entry) {
      const auto [block, age] = entry;
      if (static_cast<double>(age) < mean) return false;
      const Bytes size = block.chunk().size;
      if (block.block_pool->ReleaseSegment(block.id)) held -= size;
      return true;
    });
  }
}

Bytes PyTorchCache::ReleaseIdle(Bytes wanted) {
  Bytes released{};
  for (auto& [key, block_pool] : block_pools_) {
    if (released < wanted && MayRelease(block_pool)) {
      released += block_pool.ReleaseIdle(wanted - released);
    }
  }
  recent_ = {};
  std::erase_if(block_pools_, [](const auto& entry) {
    return entry.second.arena().regions().empty();
  });
  return released;
}

Bytes PyTorchCache::ReleasableBytes() const {
  Bytes bytes{};
  for (const auto& [key, block_pool] : block_pools_) {
    if (MayRelease(block_pool)) bytes += block_pool.ReleasableBytes();
  }
  return bytes;
}

Pool PyTorchCache::CreatePool() {
  return *private_pools_.insert(Pool{++pools_created_}).first;
}

PyTorchBlockPool* PyTorchCache::BlockPoolAt(Address address) const {
  const auto above = context_.owners.upper_bound(address);
  if (above == context_.owners.begin()) return nullptr;
  PyTorchBlockPool* block_pool = std::prev(above)->second;
  return block_pool->arena().RegionAt(address) != nullptr ? block_pool
                                                          : nullptr;
}

Block PyTorchCache::FindLive(Address address) {
  const auto find_in = [address](PyTorchBlockPool* block_pool) {
    return block_pool == nullptr
               ? Block()
               : Block{block_pool, block_pool->arena().FindLive(address)};
  };
  for (PyTorchBlockPool* block_pool : recent_) {
    if (const Block block = find_in(block_pool)) return block;
  }
  return find_in(BlockPoolAt(address));
}

}  // namespace bfc::internal
