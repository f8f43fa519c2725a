#include "allocator/streams/pending_frees.h"

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <new>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "allocator/base/allocation.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/streams/device.h"

namespace bfc::internal {
namespace {

// The one stream that is never destroyed.
constexpr Stream kDefaultStream{0};

uint64_t NewestAllowed(const Request& request) {
  return request.freed_by_count == 0 ? UINT64_MAX : request.freed_by_count;
}

}  // namespace

PendingFrees::PendingFrees(Arena& arena, Device& device, Recycler recycle)
    : arena_(arena), device_(device), recycle_(std::move(recycle)) {}

void PendingFrees::HoldForFrontier(ChunkId id, uint64_t stamp) {
  index_.Reserve(1);
  arena_.Retire(id);
  // Unmerged, or a request could not have the older of two neighbours.
  Hold(id, stamp, kFrontierQueue);
}

void PendingFrees::HoldForStream(ChunkId id, uint64_t stamp, Stream stream) {
  ReserveFor(stream, 1);
  arena_.Retire(id);
  Adopt(id, stamp, stream);
}

void PendingFrees::ReserveFor(Stream stream, size_t count) {
  index_.Reserve(count);
  QueueOf(stream);
}

void PendingFrees::Adopt(ChunkId id, uint64_t stamp, Stream stream) {
  const uint32_t queue = QueueOf(stream);
  arena_[id].set_state(ChunkState::kPending);
  Hold(MergeWithinQueue(id, queue), stamp, queue);
  At(queue).latest = stamp;
}

void PendingFrees::HoldShared(ChunkId id, uint64_t stamp,
                              std::span<const Stream> streams) {
  index_.Reserve(1);
  size_t queued = 0;
  try {
    for (; queued < streams.size(); ++queued) {
      At(QueueOf(streams[queued])).shared.push_back(id);
    }
  } catch (const std::bad_alloc&) {
    while (queued > 0) At(QueueOf(streams[--queued])).shared.pop_back();
    throw;
  }
  arena_.Retire(id);
  Hold(id, stamp, kSharedQueue);
  arena_[id].streams_awaited = static_cast<uint32_t>(streams.size());
  for (const Stream stream : streams) At(QueueOf(stream)).latest = stamp;
  NoteAlive(kDefaultStream);
}

bool PendingFrees::WantsEvents() const {
  return std::ranges::any_of(queues_, [](const PendingQueue& queue) {
    return !queue.shared.empty() && queue.marked < queue.latest;
  });
}

void PendingFrees::NoteAlive(Stream stream) noexcept {
  const std::optional<uint32_t> queue = FindQueue(stream);
  if (queue) AddMark(At(*queue));
}

void PendingFrees::NoteAllAlive() noexcept {
  for (PendingQueue& queue : queues_) AddMark(queue);
}

void PendingFrees::AdvanceFrontier(uint64_t frontier) {
  if (frontier > 0) RecycleUpTo(kFrontierQueue, frontier - 1);
}

void PendingFrees::Reach(uint64_t stamp) {
  for (uint32_t index = 0; index < queues_.size(); ++index) {
    Advance(kFirstStreamQueue + index, stamp);
  }
}

bool PendingFrees::WaitsForStreams() const {
  return std::ranges::any_of(queues_, [](const PendingQueue& queue) {
    return queue.reached < queue.latest;
  });
}

ChunkId PendingFrees::BestFit(const Request& request, Bytes size) const {
  if (index_.empty()) return kNoChunk;
  const ChunkId stamped =
      index_.BestFit(kFrontierQueue, size, NewestAllowed(request));
  const std::optional<uint32_t> queue =
      request.stream ? FindQueue(*request.stream) : std::nullopt;
  const ChunkId own =
      queue ? index_.BestFit(*queue, size, UINT64_MAX) : kNoChunk;
  return FitsBetter(arena_[own], arena_[stamped]) ? own : stamped;
}

bool PendingFrees::MayTake(const Request& request,
                           const ChunkRecord& chunk) const {
  if (chunk.state() != ChunkState::kPending) return false;
  if (chunk.queue == kFrontierQueue) {
    return chunk.freed_at_count <= NewestAllowed(request);
  }
  return request.stream && FindQueue(*request.stream) == chunk.queue;
}

std::vector<ChunkId> PendingFrees::HeldForFrontier() const {
  return index_.InQueue(kFrontierQueue);
}

std::optional<uint32_t> PendingFrees::FindQueue(Stream stream) const {
  const auto queue = std::ranges::find(queues_, stream, &PendingQueue::stream);
  if (queue == queues_.end()) return std::nullopt;
  return kFirstStreamQueue + (queue - queues_.begin());
}

uint32_t PendingFrees::QueueOf(Stream stream) {
  if (const std::optional<uint32_t> queue = FindQueue(stream)) return *queue;
  // A queue that has no chunks passes from one short-lived stream to the next.
  auto queue = std::ranges::find_if(queues_, [](const PendingQueue& each) {
    return each.reached >= each.latest && each.shared.empty();
  });
  if (queue == queues_.end()) {
    queues_.emplace_back();
    queue = queues_.end() - 1;
  }
  queue->stream = stream;
  return kFirstStreamQueue + (queue - queues_.begin());
}

void PendingFrees::AddMark(PendingQueue& queue) noexcept try {
  if (queue.shared.empty() || queue.marked >= queue.latest) return;
  SharedEvent event = device_.Record(queue.stream);
  if (event == nullptr) return;
  queue.marks.push_back({queue.latest, std::move(event)});
  queue.marked = queue.latest;
} catch (const std::bad_alloc&) {
  return;  // As if the event could not be recorded.
}

void PendingFrees::Hold(ChunkId id, uint64_t stamp, uint32_t queue) {
  ChunkRecord& chunk = arena_[id];
  chunk.set_state(ChunkState::kPending);
  chunk.freed_at_count = stamp;
  chunk.queue = queue;
  index_.Insert(id, chunk);
}

ChunkId PendingFrees::MergeWithinQueue(ChunkId id, uint32_t queue) {
  const auto detach_if_in_queue = [&](ChunkId neighbour) {
    const ChunkRecord& chunk = arena_[neighbour];
    if (chunk.state() != ChunkState::kPending || chunk.queue != queue) {
      return false;
    }
    index_.Remove(neighbour, chunk);
    return true;
  };
  if (detach_if_in_queue(arena_[id].next)) arena_.AbsorbNext(id);
  const ChunkId previous = arena_[id].previous;
  if (!detach_if_in_queue(previous)) return id;
  arena_[previous].action_count = arena_[id].action_count;
  arena_.AbsorbNext(previous);
  return previous;
}

void PendingFrees::PollQueues() {
  if (device_.capturing()) return;
  for (uint32_t index = 0; index < queues_.size(); ++index) {
    PendingQueue& queue = queues_[index];
    while (!queue.marks.empty() &&
           device_.events().IsDone(*queue.marks.front().event)) {
      Advance(kFirstStreamQueue + index, queue.marks.front().stamp);
    }
  }
}

void PendingFrees::Advance(uint32_t queue, uint64_t stamp) {
  auto& [stream, latest, marked, reached, marks, shared] = At(queue);
  reached = std::max(reached, stamp);
  marked = std::max(marked, stamp);
  while (!marks.empty() && marks.front().stamp <= stamp) marks.pop_front();
  RecycleUpTo(queue, stamp);
  while (!shared.empty() && arena_[shared.front()].freed_at_count <= stamp) {
    const ChunkId id = shared.front();
    shared.pop_front();
    assert(arena_[id].streams_awaited > 0);
    if (--arena_[id].streams_awaited == 0) Recycle(id);
  }
}

void PendingFrees::RecycleUpTo(uint32_t queue, uint64_t stamp) {
  for (ChunkId id; (id = index_.Oldest(queue, stamp)) != kNoChunk;) Recycle(id);
}

void PendingFrees::Recycle(ChunkId id) {
  index_.Remove(id, arena_[id]);
  recycle_(id, arena_[id].queue == kSharedQueue);
}

}  // namespace bfc::internal
