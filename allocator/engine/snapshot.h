#ifndef BFC_ALLOCATOR_ENGINE_SNAPSHOT_H_
#define BFC_ALLOCATOR_ENGINE_SNAPSHOT_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "allocator/base/extent.h"
#include "allocator/base/extent_set.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/usage.h"
#include "allocator/state/state.h"

namespace bfc::internal {

// A flat copy of an arena, taken under its lock and made sense of afterwards.
struct ArenaCopy {
  // An idle chunk whose action count has reached `pending_from` is safe for one
  // stream only. Of a chunk that is not live, only what is `held` is shown.
  ArenaCopy(const Arena& arena, const ExtentSet& held,
            uint64_t pending_from = UINT64_MAX);

  ChunkTable chunks;
  std::vector<RegionRecord> regions;
  ExtentSet held;
  Usage usage;
  uint64_t pending_from;
};

// Calls `visit` with each part of `run` that a state shows as a chunk, and its
// freed_at_count.
void VisitPartsOf(const IdleRun& run, const RegionRecord& region,
                  const ExtentSet& held, uint64_t pending_from,
                  absl::FunctionRef<void(Extent, uint64_t)> visit);

// Fills in the regions, chunks, names and size history.
void AddChunksToState(const std::vector<ArenaCopy>& arenas, State& state);

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_SNAPSHOT_H_
