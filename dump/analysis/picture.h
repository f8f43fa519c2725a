// A pool as a line of characters.
#ifndef BFC_DUMP_ANALYSIS_PICTURE_H_
#define BFC_DUMP_ANALYSIS_PICTURE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "allocator/state/state.h"
#include "dump/analysis/blockers.h"

namespace bfc {

// The chunks end to end in address order, a cell for every `cell_bytes`.
struct Picture {
  static constexpr char kTensors = '#';  // Nine tenths or more are in use.
  static constexpr char kPadding = 'x';  // Likewise, but mostly padding.
  static constexpr char kMixed = ':';
  static constexpr char kFree = '.';     // Wholly.
  static constexpr char kPending = '~';  // Mostly.
  static constexpr char kNewRegion = '|';

  uint64_t cell_bytes = 0;
  // kNewRegion stands between cells, and only if regions are few.
  std::string cells;
  // As long as `cells`, with '^' under the run of blockers.
  std::string marks;
};

Picture DrawPool(const State& state, const std::optional<Blockers>& blockers,
                 size_t most_cells);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_PICTURE_H_
