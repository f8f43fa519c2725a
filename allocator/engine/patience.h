#ifndef BFC_ALLOCATOR_ENGINE_PATIENCE_H_
#define BFC_ALLOCATOR_ENGINE_PATIENCE_H_

#include <algorithm>
#include <cstdint>

#include "allocator/base/units.h"

namespace bfc::internal {

// When to look for idle pages, in ticks. A page that is idle at two looks in a
// row, and between them, goes back. If the job soon wants such pages again, its
// loop is slow, and the looks are spaced to outlast that loop.
class Patience {
 public:
  // `taken` is all that the pool has ever committed.
  bool IsTimeToLook(Bytes taken) {
    ++now_;
    if (now_ > released_at_ + kSoon) released_ = kNoBytes;
    if (released_ != kNoBytes && taken - taken_at_release_ >= released_ / 2) {
      period_ = std::min(2 * period_ + now_ - released_at_, kLongestPeriod);
      released_ = kNoBytes;
    }
    if (now_ < looked_at_ + period_) return false;
    looked_at_ = now_;
    return true;
  }

  void NoteRelease(Bytes bytes, Bytes taken) {
    if (bytes == kNoBytes) return;
    if (released_ == kNoBytes) taken_at_release_ = taken;
    released_ += bytes;
    released_at_ = now_;
  }

 private:
  static constexpr uint64_t kSoon = 24;
  static constexpr uint64_t kLongestPeriod = 60;

  uint64_t now_ = 0;
  uint64_t period_ = 1;
  uint64_t looked_at_ = 0;
  uint64_t released_at_ = 0;
  Bytes released_{};
  Bytes taken_at_release_{};
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_PATIENCE_H_
