// An allocator's history on its way to a recorder. Each shard writes its own
// page under its own lock, so threads do not take turns; the pages are cut
// together now and then, and merged by time on the recorder's thread.
#ifndef BFC_ALLOCATOR_ENGINE_JOURNAL_H_
#define BFC_ALLOCATOR_ENGINE_JOURNAL_H_

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <new>
#include <optional>
#include <span>
#include <vector>

#include "absl/base/prefetch.h"
#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "allocator/base/allocation.h"
#include "allocator/base/op_name.h"
#include "allocator/base/stream.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

struct JournalEntry {
  enum class Kind : uint8_t { kLiveAtStart, kAllocate, kFree, kFail, kResize };

  // Left uninitialised, since every field is about to be written.
  JournalEntry() {}  // NOLINT(modernize-use-equals-default)

  // Where to prefetch. It may lie past the page's end.
  const void* Ahead() const {
    return reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(this) +
                                         32 * sizeof *this);
  }

  int64_t time;  // 0 while there is one page.
  uint64_t id;
  uint64_t bytes;
  uint64_t step;
  Stream stream;
  uint32_t op_name;
  uint16_t thread;
  Kind kind;
  uint8_t alignment_bits : 7;  // 0 if none was given.
  bool on_stream : 1;
};

// Guarded by its shard's lock.
class JournalPage {
 public:
  // As much as stays in a core's cache.
  static constexpr size_t kFull = 8192;

  struct Event {
    JournalEntry::Kind kind;
    uint64_t id = 0;
    uint64_t bytes = 0;
    OpName op_name;
    size_t alignment = 0;
    std::optional<Stream> stream;
  };

  // The step and the thread are the caller's.
  [[gnu::always_inline]] void Append(const Event& event, bool timed) noexcept
      try {
    const ThreadState& self = ThreadState::Current();
    JournalEntry& entry = entries.emplace_back();
    // The recorder's core read these lines last.
    absl::PrefetchToLocalCacheForWrite(entry.Ahead());
    entry.time =
        timed ? std::chrono::steady_clock::now().time_since_epoch().count() : 0;
    entry.id = event.id;
    entry.bytes = event.bytes;
    entry.step = self.label.step_id;
    entry.stream = event.stream.value_or(Stream{});
    entry.op_name = event.op_name.id();
    entry.thread =
        static_cast<uint16_t>(self.serial.load(std::memory_order_relaxed));
    entry.kind = event.kind;
    entry.alignment_bits = std::bit_width(event.alignment);
    entry.on_stream = event.stream.has_value();
  } catch (const std::bad_alloc&) {
    lost_some = true;
  }
  void Append(JournalEntry::Kind kind, const Allocation& allocation,
              size_t alignment = 0) noexcept;

  bool full() const { return entries.size() >= kFull; }

  std::vector<JournalEntry> entries;
  bool lost_some = false;
};

// The cuts that one recorder has yet to write. Thread-safe.
class JournalQueue {
 public:
  using Cut = std::vector<std::vector<JournalEntry>>;

  // Takes the pages' entries, or with `copy` leaves them there too.
  void Push(std::span<JournalPage* const> pages, bool copy) noexcept;
  // Blocks while the recorder is far behind.
  void WaitForRoom();

  // Hands `cut` back for reuse, and fills it with the next. It stays empty if
  // none comes in time. False once the queue is closed and empty.
  bool Pop(Cut& cut, absl::Duration patience);
  void Close();
  // Whether the host lacked the memory for some entries.
  bool lost_some();

 private:
  bool HasRoom() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  bool HasNews() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  absl::Mutex mutex_;
  std::deque<Cut> cuts_ ABSL_GUARDED_BY(mutex_);
  std::vector<Cut> spare_ ABSL_GUARDED_BY(mutex_);
  size_t pushed_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t written_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  bool lost_some_ ABSL_GUARDED_BY(mutex_) = false;
};

// Calls `visit` with the entries of a cut, in the order that they happened.
template <typename Visit>
void VisitInOrder(const JournalQueue::Cut& cut, Visit visit) {
  std::vector<std::span<const JournalEntry>> rests(cut.begin(), cut.end());
  for (;;) {
    std::erase_if(rests, [](auto rest) { return rest.empty(); });
    if (rests.empty()) return;
    // Takes from the earliest page until another is earlier.
    auto earliest = rests.begin();
    int64_t until = INT64_MAX;
    for (auto rest = earliest + 1; rest != rests.end(); ++rest) {
      const bool earlier = rest->front().time < earliest->front().time;
      until = std::min(until, (earlier ? earliest : rest)->front().time);
      if (earlier) earliest = rest;
    }
    size_t taken = 0;
    for (const JournalEntry& entry : *earliest) {
      if (entry.time > until) break;
      absl::PrefetchToLocalCache(entry.Ahead());
      visit(entry);
      ++taken;
    }
    *earliest = earliest->subspan(taken);
  }
}

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_JOURNAL_H_
