#include "allocator/threads/remote_frees.h"

#include <atomic>
#include <cassert>
#include <new>
#include <optional>
#include <vector>

#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"
#include "allocator/platform/mutex.h"

namespace bfc::internal {

Bytes RemoteFrees::TryPost(Address address, std::optional<Stream> stream) try {
  const MutexLock lock(mutex_);
  if (!view_ || (streams_matter_ && stream && stream != own_)) return kNoBytes;
  posted_.push_back(kNoChunk);
  const ChunkId id = posted_.back() = view_->Claim(address);
  if (id == kNoChunk) {
    posted_.pop_back();
    return kNoBytes;
  }
  if (posted_.size() == 1) any_posted_.store(true, std::memory_order_release);
  return RecordIn(view_->records, id).requested();
} catch (const std::bad_alloc&) {
  return kNoBytes;
}

void RemoteFrees::Open(Arena& arena, std::optional<Stream> own,
                       bool streams_matter) {
  open_ = was_used_ = true;
  const MutexLock lock(mutex_);
  view_ = arena.live_view();
  own_ = own;
  streams_matter_ = streams_matter;
}

void RemoteFrees::Close() {
  open_ = false;
  const MutexLock lock(mutex_);
  view_.reset();
}

void RemoteFrees::Reserve(Arena& arena, int more_records) {
  const MutexLock lock(mutex_);
  // The records may move even if the buckets then cannot grow.
  view_.reset();
  arena.Reserve(more_records);
  if (open_) view_ = arena.live_view();
}

void RemoteFrees::Collect() {
  assert(collected_.empty());
  was_used_ = true;
  const MutexLock lock(mutex_);
  posted_.swap(collected_);
  any_posted_.store(false, std::memory_order_relaxed);
}

}  // namespace bfc::internal
