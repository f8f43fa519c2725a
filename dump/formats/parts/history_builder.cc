#include "dump/formats/parts/history_builder.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dump/formats/parts/limits.h"
#include "dump/model/peak.h"

namespace bfc {
namespace {

constexpr uint64_t kMostBytes = std::numeric_limits<int64_t>::max();

uint32_t SmallNumber(absl::flat_hash_map<uint64_t, uint32_t>& numbers,
                     uint64_t key) {
  return numbers.try_emplace(key, numbers.size()).first->second;
}

template <typename T>
void MoveTo(const std::vector<uint32_t>& places, std::vector<T>& items) {
  std::vector<T> moved(items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    moved[places[i]] = std::move(items[i]);
  }
  items = std::move(moved);
}

// Fragmentation explains a pool a little above the live tensors, and a small
// job's first few segments one far above.
bool BeginsTooLarge(const History& history) {
  constexpr uint64_t kFirstSegments = 64 << 20;
  if (history.pool_at_start_bytes <= kFirstSegments) return false;
  const uint64_t peak = FindPeak(history).bytes;
  return history.pool_at_start_bytes - kFirstSegments > peak + peak / 4;
}

}  // namespace

HistoryBuilder::HistoryBuilder(std::string_view allocator_name,
                               Framework framework) {
  if (!allocator_name.empty()) history_.allocator_name = allocator_name;
  history_.framework = framework;
}

uint32_t HistoryBuilder::Allocate(const NewBuffer& buffer,
                                  const EventContext& context) {
  return Add(Event::Kind::kAllocate, buffer, context);
}

uint32_t HistoryBuilder::AddLiveAtStart(const NewBuffer& buffer,
                                        const EventContext& context) {
  return Add(Event::Kind::kLiveAtStart, buffer, context);
}

uint32_t HistoryBuilder::Add(Event::Kind kind, const NewBuffer& buffer,
                             const EventContext& context) {
  if (!status_.ok()) return 0;
  const bool older = kind == Event::Kind::kLiveAtStart;
  // An older buffer may have been alive at any peak so far.
  const uint64_t beside = older_bytes_ + (older ? peak_bytes_ : live_bytes_);
  if (Overflows(buffer.bytes, beside)) return 0;
  (older ? older_bytes_ : live_bytes_) += buffer.bytes;
  peak_bytes_ = std::max(peak_bytes_, live_bytes_);
  older_ += older;
  is_older_.push_back(older);

  const uint32_t handle = history_.buffers.size();
  history_.buffers.push_back(BufferOf(buffer));
  if (buffer.block) history_.pytorch->blocks.push_back(*buffer.block);
  if (!older) history_.died = false;
  if (!buffer.id.empty()) history_.ids.emplace_back(buffer.id);
  Record(kind, handle, context);
  return handle;
}

void HistoryBuilder::Free(uint32_t handle, const EventContext& context) {
  if (!status_.ok()) return;
  if (!is_older_[handle]) live_bytes_ -= history_.buffers[handle].bytes;
  Record(Event::Kind::kFree, handle, context);
}

void HistoryBuilder::Record(Event::Kind kind, uint32_t handle,
                            const EventContext& context) {
  if (history_.events.size() == kEventLimit.most) {
    status_ = kEventLimit.Exceeded();
    return;
  }
  history_.events.push_back(EventOf(kind, handle, context));
}

Event HistoryBuilder::EventOf(Event::Kind kind, uint32_t handle,
                              const EventContext& context) {
  history_.has_steps |= context.step.has_value();
  step_ = context.step.value_or(step_);
  return {.kind = kind,
          .buffer = handle,
          .step = kind == Event::Kind::kLiveAtStart ? context.step.value_or(0)
                                                    : step_,
          .stream = context.stream ? SmallNumber(streams_, *context.stream)
                                   : kNoStream,
          .thread = kind == Event::Kind::kLiveAtStart
                        ? 0
                        : SmallNumber(threads_, context.thread)};
}

Buffer HistoryBuilder::BufferOf(const NewBuffer& buffer) {
  return {.bytes = buffer.bytes,
          .alignment = buffer.alignment,
          .name = names_.Intern(buffer.name),
          .pool = buffer.pool,
          .address = buffer.address,
          .provenance = {.stack = buffer.stack}};
}

bool HistoryBuilder::Overflows(uint64_t bytes, uint64_t beside) {
  if (bytes <= kMostBytes - beside) return false;
  status_ = absl::InvalidArgumentError(
      absl::StrCat("inconsistent history: the sum of the live bytes "
                   "overflows with a buffer of ",
                   bytes, " bytes"));
  return true;
}

void HistoryBuilder::Fail(const NewBuffer& request, const EventContext& context,
                          std::optional<uint64_t> limit_bytes) {
  if (history_.failures.size() == kFailureLimit.most) {
    status_.Update(kFailureLimit.Exceeded());
  }
  if (!status_.ok()) return;
  const Event event = EventOf(Event::Kind::kAllocate, 0, context);
  history_.failures.push_back({.request = BufferOf(request),
                               .events = newer_events(),
                               .step = event.step,
                               .stream = event.stream,
                               .thread = event.thread,
                               .limit_bytes = limit_bytes});
  history_.died = true;
}

void HistoryBuilder::AddStartingSegment(PyTorchRecord::Segment segment,
                                        std::optional<uint64_t> stream) {
  segment.stream = stream ? SmallNumber(streams_, *stream) : kNoStream;
  history_.pytorch->segments.push_back(segment);
  history_.pool_at_start_bytes += segment.size;
}

void HistoryBuilder::EmptyCache() {
  std::vector<size_t>& moments = history_.pytorch->cache_emptied;
  if (moments.empty() || moments.back() != newer_events()) {
    moments.push_back(newer_events());
  }
}

void HistoryBuilder::EndWait(uint32_t handle) {
  history_.pytorch->waits.push_back({handle, newer_events()});
}

void HistoryBuilder::AllocateAt(uint64_t key, const NewBuffer& buffer,
                                const EventContext& context) {
  const auto [entry, added] = live_keys_.try_emplace(key);
  if (!added) Free(entry->second, context);
  entry->second = Allocate(buffer, context);
}

void HistoryBuilder::FreeAt(uint64_t key, std::optional<uint64_t> bytes,
                            const EventContext& context) {
  if (const auto entry = live_keys_.extract(key)) {
    Free(entry.mapped(), context);
  } else if (bytes) {
    Free(AddLiveAtStart({.bytes = *bytes}, {.stream = context.stream}),
         context);
  } else {
    history_.hides_live_at_start = true;
  }
}

void HistoryBuilder::MoveOlderBuffersFirst() {
  std::vector<uint32_t> places;
  places.reserve(is_older_.size());
  uint32_t next_older = 0;
  uint32_t next_newer = older_;
  for (const bool older : is_older_) {
    places.push_back(older ? next_older++ : next_newer++);
  }
  MoveTo(places, history_.buffers);
  MoveTo(places, history_.ids);
  for (FailedRequest& failure : history_.failures) failure.events += older_;
  if (history_.pytorch) {
    MoveTo(places, history_.pytorch->blocks);
    for (size_t& events : history_.pytorch->cache_emptied) events += older_;
    for (PyTorchRecord::Wait& wait : history_.pytorch->waits) {
      wait = {places[wait.buffer], wait.events + older_};
    }
  }
  for (Event& event : history_.events) event.buffer = places[event.buffer];
  std::ranges::stable_partition(history_.events, [](const Event& event) {
    return event.kind == Event::Kind::kLiveAtStart;
  });
}

absl::StatusOr<History> HistoryBuilder::Finish() && {
  if (!status_.ok()) return status_;
  if (older_ != 0) MoveOlderBuffersFirst();
  history_.cut |= BeginsTooLarge(history_);
  history_.streams = streams_.size();
  history_.names = std::move(names_).Take();
  return std::move(history_);
}

absl::Status HistoryBuilder::AddTo(Contents& contents) && {
  if (allocations() == 0 && history_.failures.empty()) return status_;
  absl::StatusOr<History> history = std::move(*this).Finish();
  if (!history.ok()) return history.status();
  contents.histories.push_back(*std::move(history));
  return absl::OkStatus();
}

}  // namespace bfc
