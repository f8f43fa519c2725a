// A heap's ways to take a buffer back.
#include <algorithm>
#include <cassert>
#include <cstdint>
#include <new>
#include <optional>
#include <vector>

#include "allocator/base/extent.h"
#include "allocator/base/shared_field.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/heap_inline.h"
#include "allocator/engine/journal.h"
#include "allocator/platform/mutex.h"
#include "allocator/streams/stream_users.h"

namespace bfc::internal {

bool Heap::Free(Address address, std::optional<Stream> stream) {
  if (stream && !RecordStream(address, *stream)) return false;
  const ChunkId id = arena.FindLive(address);
  if (arena[id].state() == ChunkState::kLiveOnStream) {
    const uint64_t allocation_id = arena[id].allocation_id;
    const std::optional<Stream> own = safety.StreamOf(address);
    FreeAfterStreams(id, stream);
    NoteFree(allocation_id, stream ? stream : own);
    return true;
  }
  if (!shared_.options.timestamps) {
    return FreeUnshared(arena.LinkTo(address), stream) != kNoBytes;
  }
  if (id == kNoChunk) return false;
  const uint64_t allocation_id = arena[id].allocation_id;
  pending.HoldForFrontier(id, ++shared_.timing_count);
  pending.AdvanceFrontier(shared_.safe_frontier);
  NoteFree(allocation_id, stream);
  return true;
}

void Heap::FreeAfterStreams(ChunkId id, std::optional<Stream> named) {
  const auto users = safety.users.find(arena[id].address);
  StreamList awaited = users->second;
  const bool shared = awaited.size() > 1;
  // What comes back to a stream's shard may still be in use by that stream;
  // unless the shard may serve all streams by then.
  const std::optional<Stream> own = safety.key().stream;
  if (own && !(shared && shared_.rules.one_arena)) std::erase(awaited, *own);
  if (awaited.empty()) {
    FreeOwn(arena.LinkTo(users->first));
  } else if (shared) {
    pending.HoldShared(id, ++shared_.timing_count, awaited);
    for (const Stream stream : awaited) {
      if (stream == named || shared_.streams_trusted) pending.NoteAlive(stream);
    }
    hints_.wants_events = pending.WantsEvents();
  } else {
    pending.HoldForStream(id, ++shared_.timing_count, awaited.front());
  }
  ++safety.frees_on_streams;
  safety.users.erase(users);
  if (shared) pending.Poll();
}

bool Heap::RecordStream(Address address, Stream stream) {
  const ChunkId id = arena.FindLive(address);
  if (id == kNoChunk) return false;
  if (arena[id].state() == ChunkState::kLiveOnStream) {
    StreamList& streams = safety.users.at(address);
    if (!Contains(streams, stream)) streams.push_back(stream);
    return true;
  }
  if (safety.IsOwn(stream)) return true;
  const std::optional<Stream> own = safety.key().stream;
  safety.users.emplace(address,
                       own ? StreamList{*own, stream} : StreamList{stream});
  if (remote_frees_.Claim(arena[id], ChunkState::kLiveOnStream)) return true;
  safety.users.erase(address);
  return false;
}

void Heap::NoteAlive(std::optional<Stream> stream) {
  if (!hints_.wants_events.load(std::memory_order_relaxed)) return;
  stream ? pending.NoteAlive(*stream) : pending.NoteAllAlive();
  hints_.wants_events = pending.WantsEvents();
  pending.Poll();
}

void Heap::AcceptRemoteFrees() {
  // These need something done at the moment of each free.
  if (shared_.recording || shared_.observed || shared_.options.keep_free ||
      shared_.options.timestamps || shared_.supply.poisoner().active()) {
    return;
  }
  remote_frees_.Open(arena, safety.key().stream, shared_.device.has_streams());
  UpdateFastPath();
}

void Heap::RefuseRemoteFrees() {
  if (!remote_frees_.is_open()) return;
  remote_frees_.Close();
  DrainRemoteFrees();
  UpdateFastPath();
}

void Heap::FreePosted() {
  remote_frees_.Drain(arena, [&](ChunkId id) {
    assert(arena[id].state() == ChunkState::kLeaving);
    FreeOwn(arena.LinkTo(arena[id].address));
  });
}

void Heap::Recycle(ChunkId id) noexcept {
  shared_.supply.poisoner().Forbid(arena[id].extent());
  if (safety.MustPark(arena[id])) return arena.Park(id);
  const ChunkId hole = placer_.Coalesce(id);
  if (Excess() != kNoBytes) ShedExcess(hole);
}

void Heap::ShedExcess(ChunkId hole) noexcept try {
  if (shared_.device.capturing()) return;
  const bool safe = arena[hole].action_count < grower->safe_below;
  const bool spare = grower->HasSpare(hole);
  if (safe && spare) grower->TrimChunk(hole, Excess());
  // The rest takes a wait for the device, or emptying the cache.
  wants_trim_ |=
      safety.key().pool == Pool::kCommon &&
      ((spare && !safe) || (arena.MayHaveCached() && Excess() != kNoBytes));
} catch (const std::bad_alloc&) {
  return;  // The memory stays in the pool.
}

}  // namespace bfc::internal
