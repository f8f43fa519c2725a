// A replay, with all that is needed to rebuild its state at any moment.
#ifndef BFC_DUMP_VIEW_RUN_H_
#define BFC_DUMP_VIEW_RUN_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "dump/model/history.h"
#include "dump/replay/replay.h"
#include "dump/view/extent.h"
#include "dump/view/pool_log.h"

namespace bfc::view {

struct Run {
  ReplayResult result;   // Its state is kept only at a failure.
  bool limited = false;  // The limit was asked for, and is not a default.
  uint64_t end = 0;      // The last moment: that of the failure, if any.
  std::vector<Region> regions;
  std::vector<Extent> placed;  // The chunk of each buffer that got one.
  std::vector<Span> held;
  std::vector<Span> pending;
  // Numbered like `regions`, with the sizes that they had at a failure.
  std::vector<Region> last_regions;
};

// Requires a simulated backing.
absl::StatusOr<Run> RecordRun(const History& history, const Options& options,
                              std::function<void(double)> on_progress = {});

}  // namespace bfc::view

#endif  // BFC_DUMP_VIEW_RUN_H_
