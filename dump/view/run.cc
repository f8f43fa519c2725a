#include "dump/view/run.h"

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "dump/replay/replay.h"
#include "dump/view/logged_backing.h"

namespace bfc::view {
namespace {

// By now the allocator has given everything back, in the same moment as it
// failed. Only `state` says what it held in between.
void RestoreFailure(State& state, PoolLog& log) {
  std::vector<Region> regions = log.regions();
  for (Region& region : regions) region.size = 0;
  for (const Chunk& chunk : state.chunks) {
    log.Hold(chunk.address, chunk.size);
    const Extent extent = log.Locate(chunk.address, chunk.size);
    regions[extent.region].size = extent.offset + extent.size;
  }
  state.regions = std::move(regions);
}

}  // namespace

absl::StatusOr<Run> RecordRun(const History& history, const Options& options,
                              std::function<void(double)> on_progress) {
  Run run;
  PoolLog log;
  ReplayHooks hooks;
  hooks.on_progress = std::move(on_progress);
  hooks.wrap_backing = [&log](std::unique_ptr<Backing> backing) {
    return NewLoggedBacking(std::move(backing), log);
  };
  hooks.on_event = [&](const ReplayedEvent& event) {
    if (history.events[event.index].kind == Event::Kind::kFree) {
      log.Freed(event.address, event.chunk_bytes);
    } else {
      log.Allocated(event.address, event.chunk_bytes);
      run.placed.push_back({event.region, event.offset, event.chunk_bytes});
    }
    run.end = event.index + 1;
    log.NextMoment();
  };
  absl::StatusOr<ReplayResult> result = Replay(history, options, hooks);
  if (!result.ok()) return result.status();

  run.options = result->options;
  run.limited = options.limit.has_value() || result->failed_event.has_value();
  if (result->failed_event) {
    ++run.end;
    RestoreFailure(run.failure.emplace(std::move(result->state)), log);
  }
  run.regions = log.regions();
  run.held = log.Held();
  run.pending = log.Pending();
  return run;
}

}  // namespace bfc::view
