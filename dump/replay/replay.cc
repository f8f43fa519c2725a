#include "dump/replay/replay.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "allocator/allocation.h"
#include "allocator/allocator.h"
#include "allocator/backing/backing.h"
#include "allocator/backing/simulated_backing.h"
#include "allocator/error.h"
#include "allocator/op_scope.h"
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "allocator/stats.h"
#include "dump/model/history.h"
#include "dump/replay/simulated_device.h"

namespace bfc {
namespace {

constexpr size_t kEventsPerProgress = 1 << 16;

// Applies a history's events to an allocator, one at a time.
class Player {
 public:
  explicit Player(const History& history)
      : history_(history), pointers_(history.buffers.size()) {}

  absl::Status Start(const Options& options, Hooks hooks,
                     const ReplayHooks& replay_hooks = {}) {
    // A real device has no use for the file's stream numbers.
    if (options.backing == BackingKind::kSimulated && UsesStreams(history_)) {
      auto device = std::make_unique<SimulatedDevice>();
      device_ = device.get();
      hooks.backing = std::move(device);
    }
    if (options.backing == BackingKind::kSimulated &&
        replay_hooks.wrap_backing) {
      if (!hooks.backing) hooks.backing = std::make_unique<SimulatedBacking>();
      hooks.backing = replay_hooks.wrap_backing(std::move(hooks.backing));
    }
    auto allocator = internal::NewAllocator(options, std::move(hooks));
    if (!allocator.ok()) return allocator.status();
    allocator_ = *std::move(allocator);
    return absl::OkStatus();
  }

  absl::Status Play(const Event& event) {
    if (device_ != nullptr) {
      device_->Advance(std::exchange(step_, event.step) != event.step);
    }
    return event.kind == Event::Kind::kFree ? Free(event) : Allocate(event);
  }

  // Of a live buffer.
  ReplayedEvent Placement(uint32_t buffer) const {
    if (pointers_[buffer] == nullptr) return {};
    const Allocation found = allocator_->Find(pointers_[buffer]).value();
    return {.address = found.address,
            .region = found.region,
            .offset = found.offset,
            .chunk_bytes = found.allocated_bytes};
  }

  Stats stats() const {
    Stats stats = allocator_->stats();
    stats.allocations += empty_allocations_;
    stats.frees += empty_frees_;
    return stats;
  }

  const Allocator& allocator() const { return *allocator_; }

 private:
  std::optional<Stream> StreamOf(const Event& event) const {
    if (device_ == nullptr || event.stream == kNoStream) return std::nullopt;
    return static_cast<Stream>(event.stream);
  }

  absl::Status Allocate(const Event& event) {
    const Buffer& buffer = history_.buffers[event.buffer];
    empty_allocations_ += buffer.bytes == 0;
    absl::StatusOr<void*> pointer =
        device_ == nullptr
            ? allocator_->Allocate(buffer.bytes, buffer.alignment)
            : allocator_->Allocate({.bytes = buffer.bytes,
                                    .alignment = buffer.alignment,
                                    .stream = StreamOf(event)});
    if (!pointer.ok()) return pointer.status();
    pointers_[event.buffer] = *pointer;
    return absl::OkStatus();
  }

  absl::Status Free(const Event& event) {
    void* pointer = pointers_[event.buffer];
    if (pointer == nullptr) {
      ++empty_frees_;
      return absl::OkStatus();
    }
    const std::optional<Stream> stream = StreamOf(event);
    return stream ? allocator_->DeallocateOnStream(pointer, *stream)
                  : allocator_->Deallocate(pointer);
  }

  const History& history_;
  std::vector<void*> pointers_;
  std::unique_ptr<Allocator> allocator_;
  SimulatedDevice* device_ = nullptr;  // Owned by the allocator.
  int64_t step_ = 0;
  uint64_t empty_allocations_ = 0;
  uint64_t empty_frees_ = 0;
};

// Running out of memory is no error here.
absl::Status UnlessOutOfMemory(const absl::Status& status,
                               const History& history, const Event& event) {
  if (ErrorOf(status) == Error::kOutOfMemory) return absl::OkStatus();
  return {status.code(), absl::StrCat("buffer ", history.IdOf(event.buffer),
                                      ": ", status.message())};
}

}  // namespace

bool UsesStreams(const History& history) {
  std::optional<uint32_t> first;
  for (const Event& event : history.events) {
    if (event.kind != Event::Kind::kAllocate && event.stream == kNoStream) {
      continue;
    }
    if (first && event.stream != *first) return true;
    first = event.stream;
  }
  return false;
}

absl::StatusOr<ReplayResult> Replay(const History& history,
                                    const Options& options,
                                    const ReplayHooks& hooks) {
  ReplayResult result;
  Player player(history);
  absl::Status started = player.Start(
      options,
      {.on_failure = [&result](const State& state) { result.state = state; }},
      hooks);
  if (!started.ok()) return started;

  const std::vector<OpName> names(history.names.begin(), history.names.end());
  const OpScope restores_callers_label("", 0);
  for (size_t i = 0; i < history.events.size(); ++i) {
    const Event& event = history.events[i];
    const bool frees = event.kind == Event::Kind::kFree;
    SetOpLabel({names[history.buffers[event.buffer].name],
                static_cast<uint64_t>(event.step)});
    ReplayedEvent replayed;
    if (hooks.on_event && frees) replayed = player.Placement(event.buffer);
    if (absl::Status status = player.Play(event); !status.ok()) {
      status = UnlessOutOfMemory(status, history, event);
      if (!status.ok()) return status;
      result.failed_event = i;
      break;
    }
    if (hooks.on_event) {
      if (!frees) replayed = player.Placement(event.buffer);
      replayed.allocator = &player.allocator();
      replayed.index = i;
      replayed.pool_bytes = player.stats().pool_bytes;
      hooks.on_event(replayed);
    }
    if (hooks.on_progress && i % kEventsPerProgress == 0) {
      hooks.on_progress(static_cast<double>(i) / history.events.size());
    }
  }
  result.options = player.allocator().options();
  result.stats = player.stats();
  if (!result.failed_event) result.state = player.allocator().Snapshot();
  return result;
}

absl::StatusOr<Stats> ReplayForStats(const History& history,
                                     const Options& options) {
  Player player(history);
  if (absl::Status status = player.Start(options, {}); !status.ok()) {
    return status;
  }
  for (const Event& event : history.events) {
    if (absl::Status status = player.Play(event); !status.ok()) {
      status = UnlessOutOfMemory(status, history, event);
      if (!status.ok()) return status;
      break;
    }
  }
  return player.stats();
}

}  // namespace bfc
