#include "allocator/engine/pending_frees.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "allocator/allocation.h"
#include "allocator/backing/backing.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"

namespace bfc::internal {
namespace {

uint64_t NewestAllowed(const Request& request) {
  return request.freed_by_count == 0 ? UINT64_MAX : request.freed_by_count;
}

}  // namespace

PendingFrees::PendingFrees(Arena& arena, StreamEvents* events,
                           std::function<void(ChunkId)> recycle)
    : arena_(arena), events_(events), recycle_(std::move(recycle)) {}

PendingFrees::~PendingFrees() {
  for (const Lane& lane : lanes_) {
    for (const Mark& mark : lane.marks) {
      if (mark.event) events_->Recycle(*mark.event);
    }
  }
}

void PendingFrees::HoldForFrontier(ChunkId id, uint64_t stamp) {
  // Unmerged, or a request could not have the older of two neighbours.
  Hold(id, stamp, kFrontierLane);
}

void PendingFrees::HoldForStreams(ChunkId id, uint64_t stamp,
                                  std::span<const Stream> streams) {
  const bool shared = streams.size() > 1;
  for (const Stream stream : streams) {
    const uint32_t lane = LaneOf(stream);
    lanes_[lane - kFirstStreamLane].marks.push_back(
        {events_->Record(stream), stamp, shared ? id : kNoChunk});
    if (!shared) Hold(MergeWithinLane(id, lane), stamp, lane);
  }
  if (shared) {
    marks_awaited_[id] = streams.size();
    Hold(id, stamp, kSharedLane);
  }
}

void PendingFrees::AdvanceFrontier(uint64_t frontier) {
  if (frontier > 0) RecycleUpTo(kFrontierLane, frontier - 1);
}

void PendingFrees::Poll() { Advance(/*wait=*/false); }
void PendingFrees::Drain() { Advance(/*wait=*/true); }

ChunkId PendingFrees::BestFit(const Request& request, uint64_t size) const {
  if (index_.empty()) return kNoChunk;
  const ChunkId stamped =
      index_.BestFit(kFrontierLane, size, NewestAllowed(request));
  const std::optional<uint32_t> lane =
      request.stream ? FindLane(*request.stream) : std::nullopt;
  const ChunkId own = lane ? index_.BestFit(*lane, size, UINT64_MAX) : kNoChunk;
  if (own == kNoChunk || stamped == kNoChunk) return std::max(own, stamped);
  return FitsBetter(arena_[own], arena_[stamped]) ? own : stamped;
}

bool PendingFrees::MayTake(const Request& request,
                           const ChunkRecord& chunk) const {
  if (chunk.state != ChunkState::kPending) return false;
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
  // A lane with no marks has no chunks, so short-lived streams can share it.
  auto lane = std::ranges::find_if(
      lanes_, [](const Lane& each) { return each.marks.empty(); });
  if (lane == lanes_.end()) lane = lanes_.emplace(lane);
  lane->stream = stream;
  return kFirstStreamLane + (lane - lanes_.begin());
}

void PendingFrees::Hold(ChunkId id, uint64_t stamp, uint32_t lane) {
  ChunkRecord& chunk = arena_[id];
  chunk.state = ChunkState::kPending;
  chunk.freed_at_count = stamp;
  chunk.lane = lane;
  index_.Insert(id, chunk);
}

ChunkId PendingFrees::MergeWithinLane(ChunkId id, uint32_t lane) {
  const auto detach_if_in_lane = [&](ChunkId neighbour) {
    const ChunkRecord& chunk = arena_[neighbour];
    if (chunk.state != ChunkState::kPending || chunk.lane != lane) return false;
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

void PendingFrees::Advance(bool wait) {
  uint32_t lane_number = kFirstStreamLane;
  for (auto& [stream, marks] : lanes_) {
    while (!marks.empty() && Reached(stream, marks.front(), wait)) {
      const Mark mark = marks.front();
      marks.pop_front();
      if (mark.event) events_->Recycle(*mark.event);
      RecycleUpTo(lane_number, mark.stamp);
      if (mark.shared != kNoChunk && --marks_awaited_[mark.shared] == 0) {
        marks_awaited_.erase(mark.shared);
        Recycle(mark.shared);
      }
    }
    ++lane_number;
  }
}

bool PendingFrees::Reached(Stream stream, const Mark& mark, bool wait) {
  if (!mark.event) return events_->Synchronize(stream);
  return wait ? events_->Wait(*mark.event) : events_->IsDone(*mark.event);
}

void PendingFrees::RecycleUpTo(uint32_t lane, uint64_t stamp) {
  for (ChunkId id; (id = index_.Oldest(lane, stamp)) != kNoChunk;) Recycle(id);
}

void PendingFrees::Recycle(ChunkId id) {
  index_.Remove(id, arena_[id]);
  recycle_(id);
}

}  // namespace bfc::internal
