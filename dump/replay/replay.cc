#include "dump/replay/replay.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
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
#include "allocator/engine/engine.h"
#include "allocator/error.h"
#include "allocator/op_scope.h"
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "allocator/stats.h"
#include "dump/model/history.h"
#include "dump/replay/retracer.h"
#include "dump/replay/settings.h"
#include "dump/replay/simulated_device.h"

namespace bfc {
namespace {

constexpr size_t kEventsPerProgress = 1 << 16;

// Applies a history's events to an allocator, one at a time.
class Player {
 public:
  explicit Player(const History& history)
      : history_(history), pointers_(history.buffers.size()) {
    if (history.pytorch) waits_ = history.pytorch->waits;
    for (const auto& wait : waits_) held_back_[wait.buffer] = nullptr;
  }

  absl::Status Start(const Options& given, Hooks hooks,
                     const ReplayHooks& replay_hooks = {}) {
    const Options options = WithOwnSettings(history_, given);
    if (options.policy == Policy::kPyTorch && !PyTorchCanReplay(history_)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "policy=pytorch keeps pools for each stream, and replays at most ",
          kMostPyTorchStreams, " streams"));
    }
    const bool retraces =
        options.policy == Policy::kPyTorch && history_.pytorch;
    // A real device has no use for the file's stream numbers.
    if (options.backing == BackingKind::kSimulated &&
        (retraces || UsesStreams(history_) || RanOnGpu(history_))) {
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
    if (options.policy != Policy::kTensorFlow) CreatePools();
    if (retraces) {
      retracer_.emplace(history_, *allocator_,
                        [this](uint32_t stream, uint32_t pool) {
                          return RequestFor(stream, pool);
                        });
    }
    return absl::OkStatus();
  }

  absl::Status Play(size_t index) {
    const Event& event = history_.events[index];
    if (absl::Status status = EndWaits(index); !status.ok()) return status;
    if (retracer_) retracer_->Approach(index);
    if (device_ != nullptr) {
      const bool starts_step = std::exchange(step_, event.step) != event.step;
      device_->Advance(starts_step);
      if (starts_step) internal::EngineOf(*allocator_).WaitForStreams();
    }
    const uint64_t bytes = history_.buffers[event.buffer].bytes;
    if (event.kind != Event::Kind::kFree) {
      absl::Status status = index > 0 && history_.BeginsResize(index - 1)
                                ? Resize(history_.events[index - 1], event)
                                : Allocate(event);
      if (status.ok()) peak_live_ = std::max(peak_live_, live_ += bytes);
      return status;
    }
    live_ -= bytes;
    if (history_.BeginsResize(index)) return absl::OkStatus();
    const auto held = held_back_.find(event.buffer);
    if (held == held_back_.end()) return Free(event);
    held->second = &event;
    return absl::OkStatus();
  }

  // Of a live buffer.
  ReplayedEvent Placement(uint32_t buffer) {
    if (pointers_[buffer] == nullptr) return {};
    const Allocation found = allocator_->Find(pointers_[buffer]).value();
    return {.address = found.address,
            .region = found.region,
            .offset = found.offset,
            .chunk_bytes = found.allocated_bytes,
            .as_recorded = retracer_ && retracer_->IsAsRecorded(buffer, found)};
  }

  Stats stats() const {
    Stats stats = allocator_->stats();
    stats.allocations += empty_allocations_;
    stats.frees += empty_frees_;
    for (const auto& held : held_back_) stats.frees += held.second != nullptr;
    // The allocator takes what is held back for live.
    if (history_.pytorch && !history_.pytorch->waits.empty()) {
      stats.peak_requested_bytes = peak_live_;
    }
    return stats;
  }

  // Gives a state's chunks what the history knows of their buffers.
  void Annotate(State& state, const std::optional<size_t>& failed_event) const {
    if (allocator_->options().policy == Policy::kPyTorch) {
      state.framework = Framework::kPyTorch;
    }
    if (history_.stacks == nullptr) return;
    state.stacks = history_.stacks;
    if (failed_event) {
      const uint32_t buffer = history_.events[*failed_event].buffer;
      state.failed_stack = history_.buffers[buffer].provenance.stack;
    }
    // Of the buffers that had an address, the last is the one that has it now.
    for (size_t buffer = 0; buffer < pointers_.size(); ++buffer) {
      const auto address = reinterpret_cast<uintptr_t>(pointers_[buffer]);
      const auto chunk =
          std::ranges::lower_bound(state.chunks, address, {}, &Chunk::address);
      if (chunk != state.chunks.end() && chunk->address == address &&
          chunk->in_use) {
        chunk->provenance = history_.buffers[buffer].provenance;
      }
    }
  }

  const Allocator& allocator() const { return *allocator_; }
  const std::optional<Retracer>& retracer() const { return retracer_; }

 private:
  std::optional<Stream> StreamOf(uint32_t stream) const {
    if (device_ == nullptr || stream == kNoStream) return std::nullopt;
    return static_cast<Stream>(stream);
  }

  Request RequestFor(uint32_t stream, uint32_t pool) const {
    return {.stream = StreamOf(stream),
            .pool = pool < pools_.size() ? pools_[pool] : Pool::kCommon};
  }

  // An allocator that cannot have private pools serves them from its common
  // one.
  void CreatePools() {
    if (!history_.pytorch) return;
    while (pools_.size() <= history_.pytorch->private_pools) {
      pools_.push_back(allocator_->CreatePool().value_or(Pool::kCommon));
    }
  }

  absl::Status Allocate(const Event& event) {
    if (retracer_ && event.kind == Event::Kind::kLiveAtStart) {
      pointers_[event.buffer] = retracer_->Restore(event.buffer);
      if (pointers_[event.buffer] != nullptr) return absl::OkStatus();
    }
    const Buffer& buffer = history_.buffers[event.buffer];
    empty_allocations_ += buffer.bytes == 0;
    Request request = RequestFor(event.stream, buffer.pool);
    request.bytes = buffer.bytes;
    request.alignment = buffer.alignment;
    absl::StatusOr<void*> pointer = allocator_->Allocate(request);
    if (!pointer.ok()) return pointer.status();
    pointers_[event.buffer] = *pointer;
    return absl::OkStatus();
  }

  // As the job's allocator did, if it is the same one; else it may have to
  // copy.
  absl::Status Resize(const Event& before, const Event& after) {
    void* const old = pointers_[before.buffer];
    const Buffer& buffer = history_.buffers[after.buffer];
    if (old == nullptr || buffer.bytes == 0) {
      const absl::Status status = Free(before);
      return status.ok() ? Allocate(after) : status;
    }
    absl::StatusOr<void*> pointer = old;
    if (!allocator_->Resize(old, buffer.bytes).ok()) {
      pointer = internal::EngineOf(*allocator_)
                    .Reallocate(old, buffer.bytes, buffer.alignment);
    }
    if (pointer.ok()) pointers_[after.buffer] = *pointer;
    return pointer.status();
  }

  absl::Status Free(const Event& event) {
    void* pointer = pointers_[event.buffer];
    if (pointer == nullptr) {
      ++empty_frees_;
      return absl::OkStatus();
    }
    const std::optional<Stream> stream = StreamOf(event.stream);
    return stream ? allocator_->DeallocateOnStream(pointer, *stream)
                  : allocator_->Deallocate(pointer);
  }

  absl::Status EndWaits(size_t index) {
    absl::Status status;
    for (; !waits_.empty() && waits_.front().events <= index;
         waits_ = waits_.subspan(1)) {
      const auto held = held_back_.extract(waits_.front().buffer);
      if (held.mapped() != nullptr) status.Update(Free(*held.mapped()));
    }
    return status;
  }

  const History& history_;
  std::span<const PyTorchRecord::Wait> waits_;  // Those yet to end.
  // The buffers of those, each with its free once that has come.
  std::map<uint32_t, const Event*> held_back_;
  std::vector<void*> pointers_;
  std::unique_ptr<Allocator> allocator_;
  std::vector<Pool> pools_ = {Pool::kCommon};
  std::optional<Retracer> retracer_;
  SimulatedDevice* device_ = nullptr;  // Owned by the allocator.
  int64_t step_ = 0;
  uint64_t live_ = 0;
  uint64_t peak_live_ = 0;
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

uint64_t RecordedAllocations(const History& history,
                             std::optional<size_t> before_event) {
  // Only frees follow the fatal request.
  const size_t end = before_event.value_or(
      history.fatal_event.value_or(history.events.size()));
  return std::ranges::count(std::span(history.events).first(end),
                            Event::Kind::kAllocate, &Event::kind);
}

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

  if (player.retracer()) {
    result.matched_addresses = 0;
    result.began_as_recorded = player.retracer()->began_as_recorded();
  }

  const std::vector<OpName> names(history.names.begin(), history.names.end());
  const OpScope restores_callers_label("", 0);
  for (size_t i = 0; i < history.events.size(); ++i) {
    const Event& event = history.events[i];
    const bool frees = event.kind == Event::Kind::kFree;
    SetOpLabel({names[history.buffers[event.buffer].name],
                static_cast<uint64_t>(event.step)});
    ReplayedEvent replayed;
    if (hooks.on_event && frees) replayed = player.Placement(event.buffer);
    if (absl::Status status = player.Play(i); !status.ok()) {
      status = UnlessOutOfMemory(status, history, event);
      if (!status.ok()) return status;
      result.failed_event = i;
      break;
    }
    if (!frees && (hooks.on_event || player.retracer())) {
      replayed = player.Placement(event.buffer);
    }
    if (replayed.as_recorded && event.kind == Event::Kind::kAllocate) {
      ++*result.matched_addresses;
    }
    if (hooks.on_event) {
      replayed.allocator = &player.allocator();
      replayed.index = i;
      hooks.on_event(replayed);
    }
    if (hooks.on_progress && i % kEventsPerProgress == 0) {
      hooks.on_progress(static_cast<double>(i) / history.events.size());
    }
  }
  result.options = player.allocator().options();
  result.stats = player.stats();
  if (!result.failed_event) result.state = player.allocator().Snapshot();
  player.Annotate(result.state, result.failed_event);
  return result;
}

absl::StatusOr<Stats> ReplayForStats(const History& history,
                                     const Options& options) {
  Player player(history);
  if (absl::Status status = player.Start(options, {}); !status.ok()) {
    return status;
  }
  for (size_t i = 0; i < history.events.size(); ++i) {
    if (absl::Status status = player.Play(i); !status.ok()) {
      status = UnlessOutOfMemory(status, history, history.events[i]);
      if (!status.ok()) return status;
      break;
    }
  }
  return player.stats();
}

}  // namespace bfc
