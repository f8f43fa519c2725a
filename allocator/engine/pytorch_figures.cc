// The part of PyTorchEngine that describes its pool.
#include <algorithm>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "allocator/base/extent_set.h"
#include "allocator/engine/pytorch_engine.h"
#include "allocator/engine/snapshot.h"
#include "allocator/state/figures.h"

namespace bfc::internal {
namespace {

Bytes LargestFree(const Arena& arena) {
  Bytes largest{};
  arena.VisitLargestFirst([&](ChunkId id) {
    largest = arena[id].size;
    return false;
  });
  return largest;
}

// Each segment, or each run of mapped pages.
void VisitHeldIn(const Arena& arena, absl::FunctionRef<void(Extent)> visit) {
  Extent run;
  arena.VisitAll([&](ChunkId id) {
    const ChunkRecord& chunk = arena[id];
    if (chunk.state() == ChunkState::kSetAside) return;
    if (run.empty()) run.begin = chunk.address;
    run.end = chunk.extent().end;
    if (chunk.next == kNoChunk ||
        arena[chunk.next].state() == ChunkState::kSetAside) {
      visit(std::exchange(run, {}));
    }
  });
}

ByteRange Exactly(Bytes bytes) { return ByteRange::Exactly(Raw(bytes)); }

}  // namespace

Allocation PyTorchEngine::Describe(Block block) const {
  const ChunkRecord& chunk = block.chunk();
  const RegionRecord& region =
      *block.block_pool->arena().RegionAt(chunk.address);
  return {.address = Raw(chunk.address),
          .requested_bytes = Raw(cache_.RequestedOf(chunk)),
          .allocated_bytes = Raw(chunk.size),
          .id = chunk.allocation_id,
          .label = {OpName::FromId(chunk.op_name), chunk.step_id},
          .region = region.ordinal,
          .offset = Raw(chunk.address - region.extent.begin),
          .stream = block.block_pool->key().stream,
          .pool = block.block_pool->key().pool,
          .shared = waits_.IsShared(chunk.address)};
}

void PyTorchEngine::AddStats(Stats& stats) {
  const Usage& usage = cache_.usage();
  stats.allocations = usage.allocations;
  stats.frees = usage.actions - usage.allocations;
  stats.requested_bytes = Raw(usage.requested_bytes);
  stats.bytes_in_use = Raw(usage.bytes_in_use);
  stats.pending_bytes = Raw(waits_.pending_bytes());
  stats.peak_requested_bytes = Raw(peak_requested_);
  stats.peak_bytes_in_use = Raw(peak_in_use_);
  stats.largest_alloc_size = Raw(usage.largest_alloc_size);
  stats.metadata_bytes = sizeof(*this);
  stats.shards = 1;
  stats.largest_free_bytes = Raw(waits_.LargestPending());
  for (const auto& [key, block_pool] : cache_.block_pools()) {
    stats.largest_free_bytes = std::max(stats.largest_free_bytes,
                                        Raw(LargestFree(block_pool.arena())));
    stats.metadata_bytes +=
        sizeof(block_pool) + block_pool.arena().metadata_bytes();
  }
}

// Which of the free memory the failed request could have had.
void PyTorchEngine::AddFigures(Figures& figures) {
  const PyTorchRules& rules = cache_.rules();
  if (rules.capped()) {
    figures.limit_bytes = figures.cap_bytes =
        Exactly(rules.Cap(supply().limit()));
  }
  if (!figures.failed_request_bytes) return;
  const Bytes size = cache_.SizeOf(last_failure_);
  const bool small = PyTorchRules::IsSmall(size);
  Bytes usable{};
  Bytes of_other_streams{};
  Bytes in_private_pools{};
  for (const auto& [key, block_pool] : cache_.block_pools()) {
    const Arena& arena = block_pool.arena();
    if (key.pool == last_failure_.pool && key.small == small) {
      Bytes& hole =
          key.stream == last_failure_.stream ? usable : of_other_streams;
      hole = std::max(hole, LargestFree(arena));
    } else if (key.pool != last_failure_.pool && key.pool != Pool::kCommon) {
      arena.VisitLargestFirst([&](ChunkId id) {
        in_private_pools += arena[id].size;
        return true;
      });
    }
  }
  figures.failed_request_bytes = Exactly(size);
  figures.segment_bytes = Exactly(rules.SegmentSize(size));
  figures.usable_hole_bytes = Exactly(usable);
  figures.other_stream_hole_bytes = Exactly(of_other_streams);
  figures.private_free_bytes = Exactly(in_private_pools);
  if (rules.expandable()) figures.page_size = Raw(rules.PageSize(small));
}

void PyTorchEngine::ResetOwnPeaks() {
  Usage& usage = cache_.usage();
  peak_in_use_ = usage.bytes_in_use;
  peak_requested_ = usage.requested_bytes;
  usage.largest_alloc_size = kNoBytes;
}

std::vector<ArenaCopy> PyTorchEngine::CopyArenas() {
  std::vector<ArenaCopy> copies;
  copies.reserve(cache_.block_pools().size());
  for (const auto& [key, block_pool] : cache_.block_pools()) {
    ExtentSet held;
    VisitHeldIn(block_pool.arena(), [&held](Extent run) { held.Add(run); });
    copies.emplace_back(block_pool.arena(), held).usage = cache_.usage();
  }
  return copies;
}

void PyTorchEngine::VisitLive(
    absl::FunctionRef<void(const Allocation&)> visit) {
  for (const auto& [address, block_pool] : cache_.owners()) {
    const Arena& arena = block_pool->arena();
    for (ChunkId id = arena.RegionAt(address)->first; id != kNoChunk;
         id = arena[id].next) {
      if (arena[id].live()) visit(Describe({block_pool, id}));
    }
  }
}

void PyTorchEngine::VisitHeld(absl::FunctionRef<void(Extent, Pool)> visit) {
  for (const auto& [key, block_pool] : cache_.block_pools()) {
    VisitHeldIn(block_pool.arena(),
                [&visit, pool = key.pool](Extent run) { visit(run, pool); });
  }
}

}  // namespace bfc::internal
