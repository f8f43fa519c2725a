#include "allocator/engine/snapshot.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "allocator/base/extent.h"
#include "allocator/base/extent_set.h"
#include "allocator/base/op_name.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/usage.h"
#include "allocator/state/state.h"

namespace bfc::internal {
namespace {

class StateBuilder {
 public:
  explicit StateBuilder(State& state) : state_(state) {}

  void AddRegion(const ArenaCopy& arena, const RegionRecord& region) {
    for (ChunkId id = region.first; id != kNoChunk;) {
      const ChunkRecord& record = arena.chunks[id];
      if (record.idle()) {
        const IdleRun run(arena.chunks, id);
        AddIdle(arena, region, run);
        id = run.after;
      } else {
        record.live() ? AddLive(record) : AddPending(arena, record);
        id = record.next;
      }
    }
    // A paged range is reported only as far as it has pages.
    const uint64_t begin = Raw(region.extent.begin);
    if (!state_.chunks.empty() && state_.chunks.back().address >= begin) {
      state_.regions.push_back({begin, state_.chunks.back().end() - begin});
    }
  }

 private:
  Chunk& Add(Extent extent, uint64_t action_count) {
    return state_.chunks.emplace_back(Chunk{.address = Raw(extent.begin),
                                            .size = Raw(extent.size()),
                                            .action_count = action_count});
  }

  void AddLive(const ChunkRecord& record) {
    Chunk& chunk = Add(record.extent(), record.action_count);
    chunk.requested_size = Raw(record.requested());
    chunk.step_id = record.step_id;
    chunk.op_name = NameIndex(record.op_name);
    chunk.in_use = true;
  }

  void AddPending(const ArenaCopy& arena, const ChunkRecord& record) {
    for (const Extent part : arena.held.Present(record.extent())) {
      Add(part, record.action_count).freed_at_count = record.freed_at_count;
    }
  }

  void AddIdle(const ArenaCopy& arena, const RegionRecord& region,
               const IdleRun& run) {
    const auto first = static_cast<ptrdiff_t>(state_.chunks.size());
    VisitPartsOf(run, region, arena.held, arena.pending_from,
                 [&](Extent part, uint64_t freed_at_count) {
                   Add(part, run.action_count).freed_at_count = freed_at_count;
                 });
    std::reverse(state_.chunks.begin() + first, state_.chunks.end());
  }

  uint32_t NameIndex(uint32_t op_name) {
    if (op_name == 0) return 0;
    const auto [entry, added] =
        name_indices_.try_emplace(op_name, state_.names.size());
    if (added) state_.names.emplace_back(OpName::FromId(op_name).text());
    return entry->second;
  }

  State& state_;
  std::unordered_map<uint32_t, uint32_t> name_indices_;
};

std::vector<SizeSample> SizeHistory(const Usage& usage) {
  std::vector<SizeSample> samples;
  const uint64_t count = std::min(usage.actions, Usage::kRemembered);
  for (uint64_t action = usage.actions - count + 1; action <= usage.actions;
       ++action) {
    samples.push_back(
        {action, Raw(usage.recent_bytes_in_use[action % Usage::kRemembered])});
  }
  return samples;
}

}  // namespace

ArenaCopy::ArenaCopy(const Arena& arena, const ExtentSet& held,
                     uint64_t pending_from)
    : chunks(arena.chunks()), usage(arena.usage()), pending_from(pending_from) {
  for (const auto& [address, region] : arena.regions()) {
    regions.push_back(region);
    for (const Extent run : held.Present(region.extent)) this->held.Add(run);
  }
}

// From the highest down.
void VisitPartsOf(const IdleRun& run, const RegionRecord& region,
                  const ExtentSet& held, uint64_t pending_from,
                  absl::FunctionRef<void(Extent, uint64_t)> visit) {
  // What has never been handed out is safe, whatever it has merged with.
  const Address pending_end =
      run.action_count < pending_from
          ? run.extent.begin
          : std::clamp(region.used_end, run.extent.begin, run.extent.end);
  for (const auto& side :
       {std::pair(Extent{pending_end, run.extent.end}, uint64_t{0}),
        std::pair(Extent{run.extent.begin, pending_end}, run.action_count)}) {
    held.VisitDownwards(side.first, [&](Extent part) {
      visit(part, side.second);
      return true;
    });
  }
}

void AddChunksToState(const std::vector<ArenaCopy>& arenas, State& state) {
  std::vector<std::pair<const ArenaCopy*, RegionRecord>> regions;
  size_t records = 0;
  for (const ArenaCopy& arena : arenas) {
    records += arena.chunks.capacity();
    for (const RegionRecord& region : arena.regions) {
      regions.emplace_back(&arena, region);
    }
  }
  std::ranges::sort(regions, {},
                    [](const auto& each) { return each.second.extent.begin; });
  state.chunks.reserve(records);
  StateBuilder builder(state);
  for (const auto& [arena, region] : regions) builder.AddRegion(*arena, region);
  state.complete = true;
  // Several arenas have no common order of actions.
  if (arenas.size() == 1) state.size_history = SizeHistory(arenas[0].usage);
}

}  // namespace bfc::internal
