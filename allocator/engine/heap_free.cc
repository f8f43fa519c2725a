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
    const std::optional<Stream> own = StreamOf(address);
    FreeAfterStreams(id, stream);
    NoteFree(allocation_id, stream ? stream : own);
    return true;
  }
  if (!commons_.options.timestamps)
    return TryFree(arena.LinkTo(address), stream);
  if (id == kNoChunk) return false;
  const uint64_t allocation_id = arena[id].allocation_id;
  pending.HoldForFrontier(id, ++commons_.timing_count);
  pending.AdvanceFrontier(commons_.safe_frontier);
  NoteFree(allocation_id, stream);
  return true;
}

void Heap::FreeAfterStreams(ChunkId id, std::optional<Stream> named) {
  const auto users = users_.find(arena[id].address);
  StreamList awaited = users->second;
  const bool shared = awaited.size() > 1;
  // What comes back to a lane may still be in use by the lane's own stream;
  // unless the lane may be shared by then.
  if (tenant_.stream && !(shared && commons_.rules.one_arena)) {
    std::erase(awaited, *tenant_.stream);
  }
  if (awaited.empty()) {
    FreeOwn(arena.LinkTo(users->first));
  } else if (shared) {
    pending.HoldShared(id, ++commons_.timing_count, awaited);
    if (named) pending.NoteAlive(*named);
    signs_.wants_events = pending.WantsEvents();
  } else {
    pending.HoldForStream(id, ++commons_.timing_count, awaited.front());
  }
  users_.erase(users);
  if (shared || !commons_.device.lazy()) pending.Poll();
}

bool Heap::RecordStream(Address address, Stream stream) {
  const ChunkId id = arena.FindLive(address);
  if (id == kNoChunk) return false;
  if (arena[id].state() == ChunkState::kLiveOnStream) {
    StreamList& streams = users_.at(address);
    if (!Contains(streams, stream)) streams.push_back(stream);
    return true;
  }
  if (IsOwn(stream)) return true;
  users_.emplace(address, tenant_.stream ? StreamList{*tenant_.stream, stream}
                                         : StreamList{stream});
  if (Claim(arena[id], ChunkState::kLiveOnStream)) return true;
  users_.erase(address);
  return false;
}

void Heap::NoteAlive(Stream stream) {
  if (!signs_.wants_events.load(std::memory_order_relaxed)) return;
  pending.NoteAlive(stream);
  signs_.wants_events = pending.WantsEvents();
  pending.Poll();
}

void Heap::OpenInbox() {
  // These need something done at the moment of each free.
  if (commons_.recording || commons_.observed || commons_.options.keep_free ||
      commons_.options.timestamps || commons_.supply.poisoner().active()) {
    return;
  }
  inbox_open_ = had_mail_ = true;
  UpdateGate();
  const MutexLock lock(inbox_.mutex());
  inbox_.Open(arena.live_view(), tenant_.stream, commons_.device.has_streams());
}

void Heap::CloseInbox() {
  if (!inbox_open_) return;
  {
    const MutexLock lock(inbox_.mutex());
    inbox_.Close();
  }
  CollectMail();
  inbox_open_ = false;
  UpdateGate();
}

void Heap::FreePosted() {
  inbox_.Collect(mail_);
  // The records are in the cache of the core that marked them.
  constexpr size_t kAhead = 8;
  for (size_t index = 0; index < mail_.size(); ++index) {
    if (index + kAhead < mail_.size()) {
      __builtin_prefetch(&arena[mail_[index + kAhead]], /*rw=*/1);
    }
    assert(arena[mail_[index]].state() == ChunkState::kLeaving);
    FreeOwn(arena.LinkTo(arena[mail_[index]].address));
  }
  mail_.clear();
  had_mail_ = true;
}

// While a thread waits for the device, a chunk that is freed must not merge
// with the holes that the wait is for: they would be unsafe again.
void Heap::Recycle(ChunkId id) noexcept {
  commons_.supply.poisoner().Forbid(arena[id].extent());
  if (commons_.waiters > 0 && tenant_.pool == Pool::kCommon &&
      arena[id].action_count >= grower->safe_below) {
    return arena.Park(id);
  }
  const ChunkId hole = placer_.Coalesce(id);
  if (Excess() != kNoBytes) ShedExcess(hole);
}

void Heap::ShedExcess(ChunkId hole) noexcept try {
  if (commons_.device.capturing()) return;
  if (const ChunkId nursery = arena.nursery();
      nursery != kNoChunk &&
      (arena[hole].next == nursery || arena[hole].previous == nursery)) {
    const Bytes page_size = commons_.supply.unit();
    const IdleRun run(arena.chunks(), StartOfIdleRun(arena.chunks(), nursery));
    if (!run.extent.PagesInside(page_size)
             .Within(arena[nursery].extent().PagesTouched(page_size))
             .empty()) {
      hole = placer_.Coalesce(arena.ReplaceNursery(kNoChunk));
    }
  }
  if (!grower->HasSpare(hole)) return;
  if (arena[hole].action_count < grower->safe_below) {
    grower->TrimChunk(hole, Excess());
  } else if (tenant_.pool == Pool::kCommon) {
    wants_trim_ = true;  // That takes a wait for the device.
  }
} catch (const std::bad_alloc&) {
  return;  // The memory stays in the pool.
}

}  // namespace bfc::internal
