#ifndef BFC_ALLOCATOR_THREADS_INBOX_H_
#define BFC_ALLOCATOR_THREADS_INBOX_H_

#include <atomic>
#include <optional>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/live_table.h"
#include "allocator/platform/mutex.h"

namespace bfc::internal {

// Where other threads leave the buffers that they free, so that a shard's owner
// keeps its lock. A buffer is checked and marked at once, so a second free of
// it fails as it would anywhere. Thread-safe.
class alignas(64) Inbox {
 public:
  // False, changing nothing, if it is closed or cannot find a live buffer.
  bool TryPost(Address address, std::optional<Stream> stream);

  // The rest is for the holder of the shard's lock.
  bool has_mail() const { return has_mail_.load(std::memory_order_acquire); }
  // Swaps what was posted with `empty`.
  void Collect(std::vector<ChunkId>& empty);

  // No buffer is posted while this is held: hold it to copy or move the tables.
  Mutex& mutex() ABSL_LOCK_RETURNED(mutex_) { return mutex_; }
  // If `streams_matter`, a free that names another stream than `own` is
  // refused.
  void Open(LiveTable::View view, std::optional<Stream> own,
            bool streams_matter) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    view_ = view;
    own_ = own;
    streams_matter_ = streams_matter;
  }
  void Close() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { view_.reset(); }

 private:
  Mutex mutex_;
  std::optional<LiveTable::View> view_ ABSL_GUARDED_BY(mutex_);
  std::optional<Stream> own_ ABSL_GUARDED_BY(mutex_);
  bool streams_matter_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<ChunkId> posted_ ABSL_GUARDED_BY(mutex_);
  alignas(64) std::atomic<bool> has_mail_ = false;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_THREADS_INBOX_H_
