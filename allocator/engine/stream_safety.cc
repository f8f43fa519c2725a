#include "allocator/engine/stream_safety.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace bfc::internal {

void StreamSafety::Reassign(const ShardKey& key) {
  key_ = key;
  pool_released_ = false;
  fenced_frees_ = arena_.frees();
  fenced_plain_frees_ = plain_frees();
  grower_.pool = key.pool;
  // A graph may write to its pool at any time, also where that is free.
  grower_.safe_below = key.pool != Pool::kCommon ? 0
                       : shared_.device.has_streams()
                           ? arena_.usage().actions + 1
                           : UINT64_MAX;
}

void StreamSafety::ReleasePool() {
  pool_released_ = true;
  if (!shared_.device.has_streams()) grower_.safe_below = UINT64_MAX;
}

std::vector<ChunkId> StreamSafety::PrepareToShare() {
  const Stream stream = *key_.stream;
  std::vector<ChunkId> unsafe;
  arena_.VisitAll([&](ChunkId id) {
    ChunkRecord& chunk = arena_[id];
    if (chunk.state() == ChunkState::kLive) {
      users.emplace(chunk.address, StreamList{stream});
      chunk.set_state(ChunkState::kLiveOnStream);
    } else if (chunk.state() == ChunkState::kFree &&
               chunk.action_count >= grower_.safe_below) {
      unsafe.push_back(id);
    }
  });
  pending_.ReserveFor(stream, unsafe.size());
  return unsafe;
}

void StreamSafety::Share(const std::vector<ChunkId>& unsafe) {
  for (const ChunkId id : unsafe) {
    const Address used_end = arena_.RegionAt(arena_[id].address)->used_end;
    if (used_end <= arena_[id].address) continue;
    arena_.Detach(id);
    if (used_end < arena_[id].extent().end) {
      arena_.Attach(arena_.Split(id, used_end - arena_[id].address));
    }
    pending_.Adopt(id, ++shared_.timing_count, *key_.stream);
  }
  key_ = {};
  fenced_plain_frees_ = plain_frees();
}

uint64_t StreamSafety::SafeBelowFor(std::optional<Stream> stream) const {
  if (IsOwn(stream)) return UINT64_MAX;
  // Work may be queued on a buffer with no stream too, as cuMemFree allows.
  // With timestamps, the caller keeps track of that.
  const bool all_safe = key_.plain() && (plain_frees() == fenced_plain_frees_ ||
                                         shared_.options.timestamps);
  return all_safe ? UINT64_MAX : std::max<uint64_t>(grower_.safe_below, 1);
}

uint64_t StreamSafety::PendingFrom() const {
  return key_.stream ? std::max<uint64_t>(grower_.safe_below, 1) : UINT64_MAX;
}

bool StreamSafety::IsUnfenced() const {
  if (!shared_.device.has_streams()) return false;
  if (key_.pool != Pool::kCommon && !pool_released_)
    return pending_.WaitsForStreams();
  return grower_.held_bytes() != kNoBytes &&
         (arena_.frees() != fenced_frees_ || grower_.safe_below == 0 ||
          pending_.WaitsForStreams());
}

StreamSafety::Counts StreamSafety::counts() const {
  return {key_,           pool_released_, arena_.usage().actions,
          arena_.frees(), plain_frees(),  shared_.timing_count};
}

void StreamSafety::Fenced(const Counts& counts) {
  if (counts.key == key_ &&
      (key_.pool == Pool::kCommon || counts.pool_released)) {
    grower_.safe_below = std::max(grower_.safe_below, counts.actions + 1);
    fenced_frees_ = std::max(fenced_frees_, counts.frees);
    fenced_plain_frees_ = std::max(fenced_plain_frees_, counts.plain_frees);
  }
  pending_.Reach(counts.timing_count);
}

std::optional<Stream> StreamSafety::StreamOf(Address address) const {
  const auto streams = users.find(address);
  if (streams == users.end()) return key_.stream;
  if (streams->second.empty()) return std::nullopt;
  return streams->second.front();
}

bool StreamSafety::IsShared(Address address) const {
  const auto streams = users.find(address);
  return streams != users.end() && streams->second.size() > 1;
}

}  // namespace bfc::internal
