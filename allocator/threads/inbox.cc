#include "allocator/threads/inbox.h"

#include <atomic>
#include <cassert>
#include <new>
#include <optional>
#include <vector>

#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"
#include "allocator/platform/mutex.h"

namespace bfc::internal {

bool Inbox::TryPost(Address address, std::optional<Stream> stream) try {
  const MutexLock lock(mutex_);
  if (!view_ || (streams_matter_ && stream && stream != own_)) return false;
  posted_.push_back(kNoChunk);
  const ChunkId id = posted_.back() = view_->Claim(address);
  if (id == kNoChunk) {
    posted_.pop_back();
  } else if (posted_.size() == 1) {
    has_mail_.store(true, std::memory_order_release);
  }
  return id != kNoChunk;
} catch (const std::bad_alloc&) {
  return false;
}

void Inbox::Collect(std::vector<ChunkId>& empty) {
  assert(empty.empty());
  const MutexLock lock(mutex_);
  posted_.swap(empty);
  has_mail_.store(false, std::memory_order_relaxed);
}

}  // namespace bfc::internal
