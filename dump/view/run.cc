#include "dump/view/run.h"

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "allocator/allocator.h"
#include "dump/replay/replay.h"
#include "dump/view/logged_backing.h"

namespace bfc::view {
namespace {

// A snapshot takes time in proportion to its chunks, so a long history with
// many of them is asked which are pending only now and then.
constexpr uint64_t kMostChunksVisited = 20'000'000;

// By now the allocator has given everything back, in the same moment as it
// failed. Only `state` says what it held in between.
std::vector<Region> RestoreFailure(const State& state, PoolLog& log) {
  std::vector<Region> regions = log.regions();
  for (Region& region : regions) region.size = 0;
  for (const Chunk& chunk : state.chunks) {
    log.Hold(chunk.address, chunk.size);
    const Extent extent = log.Locate(chunk.address, chunk.size);
    regions[extent.region].size = extent.offset + extent.size;
  }
  return regions;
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
  const bool can_wait = UsesStreams(history);
  uint64_t next_snapshot = 0;
  hooks.on_event = [&](const ReplayedEvent& event) {
    if (history.events[event.index].kind != Event::Kind::kFree) {
      log.Allocated(event.address, event.chunk_bytes);
      run.placed.push_back(event.chunk_bytes == 0
                               ? Extent()
                               : log.Locate(event.address, event.chunk_bytes));
    }
    if (can_wait && event.index >= next_snapshot) {
      const std::vector<Chunk> chunks = event.allocator->Snapshot().chunks;
      log.SetPending(chunks);
      next_snapshot = event.index + chunks.size() * history.events.size() /
                                        kMostChunksVisited;
    }
    run.end = event.index + 1;
    log.NextMoment();
  };
  absl::StatusOr<ReplayResult> result = Replay(history, options, hooks);
  if (!result.ok()) return result.status();

  run.limited = options.limit.has_value() || result->failed_event.has_value();
  if (result->failed_event) {
    ++run.end;
    run.last_regions = RestoreFailure(result->state, log);
  } else {
    result->state = {};
  }
  run.result = *std::move(result);
  run.regions = log.regions();
  run.held = log.Held();
  run.pending = log.Pending();
  return run;
}

}  // namespace bfc::view
