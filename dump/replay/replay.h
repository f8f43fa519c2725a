// Runs a history through the real allocator, on one thread.
#ifndef BFC_DUMP_REPLAY_REPLAY_H_
#define BFC_DUMP_REPLAY_REPLAY_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "allocator/allocator.h"
#include "allocator/backing/backing.h"
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "allocator/stats.h"
#include "dump/model/history.h"

namespace bfc {

// What one event did. For a free, the placement is the one given up. A buffer
// of 0 bytes has no place: its address and `chunk_bytes` are 0.
struct ReplayedEvent {
  size_t index = 0;  // Into History::events.
  uint64_t address = 0;
  uint32_t region = 0;  // Counted from 0 in order of creation.
  uint64_t offset = 0;
  uint64_t chunk_bytes = 0;
  // The buffer lies where a snapshot recorded it.
  bool as_recorded = false;
  const Allocator* allocator = nullptr;  // As the event left it.
};

struct ReplayHooks {
  // Called after each event that succeeded. Setting it slows the replay.
  std::function<void(const ReplayedEvent&)> on_event;
  // Called now and then with the share of the events that is done.
  std::function<void(double)> on_progress;
  // Given the simulated backing, if that is the one in use, and returns the
  // backing to use in its place.
  std::function<std::unique_ptr<Backing>(std::unique_ptr<Backing>)>
      wrap_backing;
};

struct ReplayResult {
  Options options;  // With the defaults filled in.
  // Buffers that were live at the start count as allocations, as do empty ones.
  Stats stats;
  // The event that ran out of memory, where the replay stopped.
  std::optional<size_t> failed_event;
  State state;  // At that failure, else at the end.
  // For a snapshot under policy=pytorch: how many of its own allocations landed
  // on their recorded addresses.
  std::optional<uint64_t> matched_addresses;
  // The replay had that snapshot's settings, and began with its segments.
  bool began_as_recorded = false;
};

// Running out of memory is a result; an error means bad options, or a request
// that no allocator would take. Note that Options::backing defaults to host
// memory: most callers want BackingKind::kSimulated. A history from a file
// needs PrepareForReplay() first, and gets WithOwnSettings() here.
absl::StatusOr<ReplayResult> Replay(const History& history,
                                    const Options& options,
                                    const ReplayHooks& hooks = {});

// The same replay, without operator names or a state, for searches that make
// many. It ran to the end if no allocation failed.
absl::StatusOr<Stats> ReplayForStats(const History& history,
                                     const Options& options);

// Those that the file records: not older buffers, nor a request that failed.
uint64_t RecordedAllocations(const History& history,
                             std::optional<size_t> before_event = std::nullopt);

// Whether the history has more than one stream. With one, nothing ever waits.
bool UsesStreams(const History& history);

}  // namespace bfc

#endif  // BFC_DUMP_REPLAY_REPLAY_H_
