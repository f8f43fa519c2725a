#include "allocator/engine/snapshot.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/extent.h"
#include "allocator/core/usage.h"
#include "allocator/engine/shard.h"
#include "allocator/op_scope.h"
#include "allocator/state/state.h"

namespace bfc::internal {
namespace {

class StateBuilder {
 public:
  explicit StateBuilder(State& state) : state_(state) {}

  void AddRegion(const ShardCopy& shard, const RegionRecord& region) {
    for (ChunkId id = region.first; id != kNoChunk;
         id = shard.chunks[id].next) {
      AddChunk(shard, shard.chunks[id]);
    }
    // A paged range is reported only as far as it has pages.
    const uint64_t begin = region.extent.begin;
    if (!state_.chunks.empty() && state_.chunks.back().address >= begin) {
      state_.regions.push_back({begin, state_.chunks.back().end() - begin});
    }
  }

 private:
  void AddChunk(const ShardCopy& shard, const ChunkRecord& record) {
    Chunk chunk{.address = record.address,
                .size = record.size,
                .action_count = record.action_count};
    if (record.live()) {
      chunk.requested_size = record.size - record.padding;
      chunk.step_id = record.step_id;
      chunk.op_name = NameIndex(record.op_name);
      chunk.in_use = true;
    } else if (record.state == ChunkState::kPending) {
      chunk.freed_at_count = record.freed_at_count;
    } else if (record.unbacked != 0) {
      for (const Extent stretch : shard.held.Present(record.extent())) {
        chunk.address = stretch.begin;
        chunk.size = stretch.size();
        state_.chunks.push_back(chunk);
      }
      return;
    }
    state_.chunks.push_back(chunk);
  }

  uint32_t NameIndex(uint32_t op_name) {
    if (op_name == 0) return 0;
    const auto [entry, added] =
        name_indices_.try_emplace(op_name, state_.names.size());
    if (added) state_.names.emplace_back(OpName::FromId(op_name).text());
    return entry->second;
  }

  State& state_;
  absl::flat_hash_map<uint32_t, uint32_t> name_indices_;
};

std::vector<SizeSample> SizeHistory(const Usage& usage) {
  std::vector<SizeSample> samples;
  const uint64_t count = std::min(usage.actions, Usage::kRemembered);
  for (uint64_t action = usage.actions - count + 1; action <= usage.actions;
       ++action) {
    samples.push_back(
        {action, usage.recent_bytes_in_use[action % Usage::kRemembered]});
  }
  return samples;
}

}  // namespace

ShardCopy::ShardCopy(const Shard& shard)
    : chunks(shard.arena.chunks()),
      held(shard.grower->held()),
      usage(shard.arena.usage()) {
  for (const auto& [address, region] : shard.arena.regions()) {
    regions.push_back(region);
  }
}

void AddChunksToState(const std::vector<ShardCopy>& shards, State& state) {
  std::vector<std::pair<const ShardCopy*, RegionRecord>> regions;
  size_t records = 0;
  for (const ShardCopy& shard : shards) {
    records += shard.chunks.capacity();
    for (const RegionRecord& region : shard.regions) {
      regions.emplace_back(&shard, region);
    }
  }
  std::ranges::sort(regions, {},
                    [](const auto& each) { return each.second.extent.begin; });
  state.chunks.reserve(records);
  StateBuilder builder(state);
  for (const auto& [shard, region] : regions) builder.AddRegion(*shard, region);
  state.complete = true;
  // Several shards have no common order of actions.
  if (shards.size() == 1) state.size_history = SizeHistory(shards[0].usage);
}

}  // namespace bfc::internal
