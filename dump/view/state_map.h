// Where a state's chunks are drawn.
#ifndef BFC_DUMP_VIEW_STATE_MAP_H_
#define BFC_DUMP_VIEW_STATE_MAP_H_

#include <vector>

#include "allocator/state/state.h"
#include "dump/view/extent.h"

namespace bfc::view {

struct StateMap {
  std::vector<Region> regions;
  std::vector<Extent> chunks;  // One for each of State::chunks.
};

// Chunks outside the state's regions, as in a log that was cut, get a region
// for each unbroken run.
StateMap MapState(const State& state);

}  // namespace bfc::view

#endif  // BFC_DUMP_VIEW_STATE_MAP_H_
