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
  Hold(id, stamp, kFrontierLane);
}

void PendingFrees::HoldForStream(ChunkId id, uint64_t stamp, Stream stream) {
  ReserveFor(stream, 1);
  arena_.Retire(id);
  Adopt(id, stamp, stream);
}

void PendingFrees::ReserveFor(Stream stream, size_t count) {
  index_.Reserve(count);
  LaneOf(stream);
}

void PendingFrees::Adopt(ChunkId id, uint64_t stamp, Stream stream) {
  const uint32_t lane = LaneOf(stream);
  arena_[id].set_state(ChunkState::kPending);
  Hold(MergeWithinLane(id, lane), stamp, lane);
  Await(At(lane), stamp);
}

void PendingFrees::HoldShared(ChunkId id, uint64_t stamp,
                              std::span<const Stream> streams) {
  index_.Reserve(1);
  size_t queued = 0;
  try {
    for (; queued < streams.size(); ++queued) {
      At(LaneOf(streams[queued])).shared.push_back(id);
    }
  } catch (const std::bad_alloc&) {
    while (queued > 0) At(LaneOf(streams[--queued])).shared.pop_back();
    throw;
  }
  arena_.Retire(id);
  Hold(id, stamp, kSharedLane);
  arena_[id].streams_awaited = static_cast<uint32_t>(streams.size());
  for (const Stream stream : streams) Await(At(LaneOf(stream)), stamp);
  NoteAlive(kDefaultStream);
}

bool PendingFrees::WantsEvents() const {
  return std::ranges::any_of(lanes_, [](const Lane& lane) {
    return !lane.shared.empty() && lane.marked < lane.latest;
  });
}

void PendingFrees::NoteAlive(Stream stream) noexcept {
  const std::optional<uint32_t> lane = FindLane(stream);
  if (device_.lazy() && lane && !At(*lane).shared.empty()) AddMark(At(*lane));
}

void PendingFrees::AdvanceFrontier(uint64_t frontier) {
  if (frontier > 0) RecycleUpTo(kFrontierLane, frontier - 1);
}

void PendingFrees::Drain() {
  for (const Lane& lane : lanes_) {
    if (!lane.marks.empty()) device_.events().Wait(*lane.marks.back().event);
  }
  Poll();
}

void PendingFrees::Reach(std::optional<Stream> stream, uint64_t stamp) {
  for (uint32_t index = 0; index < lanes_.size(); ++index) {
    if (stream && lanes_[index].stream != *stream) continue;
    Advance(kFirstStreamLane + index, stamp);
  }
}

bool PendingFrees::WaitsForStreams() const {
  return std::ranges::any_of(
      lanes_, [](const Lane& lane) { return lane.reached < lane.latest; });
}

void PendingFrees::VisitMarks(
    const std::function<void(Mark, Bytes)>& visit) const {
  uint32_t number = kFirstStreamLane;
  for (const Lane& lane : lanes_) {
    Bytes at_stake{};
    for (const ChunkId id : index_.InLane(number++))
      at_stake += arena_[id].size;
    for (const ChunkId id : lane.shared) at_stake += arena_[id].size;
    if (at_stake == kNoBytes) continue;
    visit(lane.marked < lane.latest ? Mark{lane.stream, lane.latest}
                                    : lane.marks.back(),
          at_stake);
  }
}

ChunkId PendingFrees::BestFit(const Request& request, Bytes size) const {
  if (index_.empty()) return kNoChunk;
  const ChunkId stamped =
      index_.BestFit(kFrontierLane, size, NewestAllowed(request));
  const std::optional<uint32_t> lane =
      request.stream ? FindLane(*request.stream) : std::nullopt;
  const ChunkId own = lane ? index_.BestFit(*lane, size, UINT64_MAX) : kNoChunk;
  return FitsBetter(arena_[own], arena_[stamped]) ? own : stamped;
}

bool PendingFrees::MayTake(const Request& request,
                           const ChunkRecord& chunk) const {
  if (chunk.state() != ChunkState::kPending) return false;
  if (chunk.lane == kFrontierLane) {
    return chunk.freed_at_count <= NewestAllowed(request);
  }
  return request.stream && FindLane(*request.stream) == chunk.lane;
}

std::vector<ChunkId> PendingFrees::HeldForFrontier() const {
  return index_.InLane(kFrontierLane);
}

std::optional<uint32_t> PendingFrees::FindLane(Stream stream) const {
  const auto lane = std::ranges::find(lanes_, stream, &Lane::stream);
  if (lane == lanes_.end()) return std::nullopt;
  return kFirstStreamLane + (lane - lanes_.begin());
}

uint32_t PendingFrees::LaneOf(Stream stream) {
  if (const std::optional<uint32_t> lane = FindLane(stream)) return *lane;
  // A lane that has no chunks passes from one short-lived stream to the next.
  auto lane = std::ranges::find_if(lanes_, [](const Lane& each) {
    return each.reached >= each.latest && each.shared.empty();
  });
  if (lane == lanes_.end()) {
    lanes_.emplace_back();
    lane = lanes_.end() - 1;
  }
  lane->stream = stream;
  return kFirstStreamLane + (lane - lanes_.begin());
}

void PendingFrees::Await(Lane& lane, uint64_t stamp) {
  lane.latest = stamp;
  if (!device_.lazy()) AddMark(lane);
}

void PendingFrees::AddMark(Lane& lane) noexcept try {
  if (lane.marked >= lane.latest) return;
  SharedEvent event = device_.Record(lane.stream);
  if (event == nullptr) return;
  lane.marks.push_back({lane.stream, lane.latest, std::move(event)});
  lane.marked = lane.latest;
} catch (const std::bad_alloc&) {
  return;  // As if the event could not be recorded.
}

void PendingFrees::Hold(ChunkId id, uint64_t stamp, uint32_t lane) {
  ChunkRecord& chunk = arena_[id];
  chunk.set_state(ChunkState::kPending);
  chunk.freed_at_count = stamp;
  chunk.lane = lane;
  index_.Insert(id, chunk);
}

ChunkId PendingFrees::MergeWithinLane(ChunkId id, uint32_t lane) {
  const auto detach_if_in_lane = [&](ChunkId neighbour) {
    const ChunkRecord& chunk = arena_[neighbour];
    if (chunk.state() != ChunkState::kPending || chunk.lane != lane) {
      return false;
    }
    index_.Remove(neighbour, chunk);
    return true;
  };
  if (detach_if_in_lane(arena_[id].next)) arena_.AbsorbNext(id);
  const ChunkId previous = arena_[id].previous;
  if (!detach_if_in_lane(previous)) return id;
  arena_[previous].action_count = arena_[id].action_count;
  arena_.AbsorbNext(previous);
  return previous;
}

void PendingFrees::PollLanes() {
  if (device_.capturing()) return;
  for (uint32_t index = 0; index < lanes_.size(); ++index) {
    Lane& lane = lanes_[index];
    while (!lane.marks.empty() &&
           device_.events().IsDone(*lane.marks.front().event)) {
      Advance(kFirstStreamLane + index, lane.marks.front().stamp);
    }
    // An event was due, but could not be recorded.
    if (!device_.lazy() && lane.marked < lane.latest &&
        device_.events().Synchronize(lane.stream)) {
      Advance(kFirstStreamLane + index, lane.latest);
    }
  }
}

void PendingFrees::Advance(uint32_t lane, uint64_t stamp) {
  auto& [stream, latest, marked, reached, marks, shared] = At(lane);
  reached = std::max(reached, stamp);
  marked = std::max(marked, stamp);
  while (!marks.empty() && marks.front().stamp <= stamp) marks.pop_front();
  RecycleUpTo(lane, stamp);
  while (!shared.empty() && arena_[shared.front()].freed_at_count <= stamp) {
    const ChunkId id = shared.front();
    shared.pop_front();
    assert(arena_[id].streams_awaited > 0);
    if (--arena_[id].streams_awaited == 0) Recycle(id);
  }
}

void PendingFrees::RecycleUpTo(uint32_t lane, uint64_t stamp) {
  for (ChunkId id; (id = index_.Oldest(lane, stamp)) != kNoChunk;) Recycle(id);
}

void PendingFrees::Recycle(ChunkId id) {
  index_.Remove(id, arena_[id]);
  recycle_(id, arena_[id].lane == kSharedLane);
}

}  // namespace bfc::internal
