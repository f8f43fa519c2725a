#include "allocator/engine/journal.h"

#include <algorithm>
#include <cstddef>
#include <new>
#include <span>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "allocator/base/allocation.h"

namespace bfc::internal {
namespace {

// Bounds the memory: a cut is 384 KiB for each busy shard.
constexpr size_t kMostCuts = 16;

}  // namespace

void JournalPage::Append(JournalEntry::Kind kind, const Allocation& allocation,
                         size_t alignment) noexcept {
  Append({kind, allocation.id, allocation.requested_bytes,
          allocation.label.op_name, alignment, allocation.stream},
         /*timed=*/false);
}

void JournalQueue::Push(std::span<JournalPage* const> pages,
                        bool copy) noexcept {
  const absl::MutexLock lock(&mutex_);
  try {
    Cut cut;
    if (!spare_.empty()) {
      cut = std::move(spare_.back());
      spare_.pop_back();
    }
    cut.resize(pages.size());
    for (size_t index = 0; index < pages.size(); ++index) {
      JournalPage& page = *pages[index];
      lost_some_ |= page.lost_some;
      cut[index].clear();
      if (copy) {
        cut[index] = page.entries;
      } else {
        cut[index].swap(page.entries);
      }
    }
    cuts_.push_back(std::move(cut));
    ++pushed_;
  } catch (const std::bad_alloc&) {
    lost_some_ = true;
  }
}

void JournalQueue::WaitForRoom() {
  const absl::MutexLock lock(&mutex_,
                             absl::Condition(this, &JournalQueue::HasRoom));
}

bool JournalQueue::Pop(Cut& cut, absl::Duration patience) {
  const absl::MutexLock lock(&mutex_);
  if (!cut.empty()) {
    ++written_;
    spare_.push_back(std::exchange(cut, {}));
  }
  mutex_.AwaitWithTimeout(absl::Condition(this, &JournalQueue::HasNews),
                          patience);
  if (cuts_.empty()) return !closed_;
  cut = std::move(cuts_.front());
  cuts_.pop_front();
  return true;
}

void JournalQueue::Close() {
  const absl::MutexLock lock(&mutex_);
  closed_ = true;
}

bool JournalQueue::lost_some() {
  const absl::MutexLock lock(&mutex_);
  return lost_some_;
}

// The backlog grows only with what has been written, so the first page is in
// the file when the call that filled it returns.
bool JournalQueue::HasRoom() const {
  return closed_ ||
         pushed_ - written_ < std::clamp<size_t>(written_, 1, kMostCuts);
}

bool JournalQueue::HasNews() const { return closed_ || !cuts_.empty(); }

}  // namespace bfc::internal
