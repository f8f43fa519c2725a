// Where a state's chunks are drawn.
#ifndef BFC_DUMP_VIEW_STATE_MAP_H_
#define BFC_DUMP_VIEW_STATE_MAP_H_

#include <vector>

#include "allocator/state/state.h"
#include "dump/view/extent.h"

namespace bfc::view {

struct StateMap {
  std::vector<Region> regions;
  std::vector<bool> guessed;   // For each region: the state does not name it.
  std::vector<Extent> chunks;  // One for each of State::chunks.
};

// Chunks outside `regions`, as in a log that was cut, get guessed ones. Such a
// region bridges the gaps in the list for as long as the pool could hold it.
StateMap MapState(const State& state, const std::vector<Region>& regions);

}  // namespace bfc::view

#endif  // BFC_DUMP_VIEW_STATE_MAP_H_
