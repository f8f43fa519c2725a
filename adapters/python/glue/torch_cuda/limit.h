// Keeps an allocator's limit at what PyTorch's user expects: no more than the
// memory fraction, and all that the device has unless the options said less.
#ifndef BFC_GLUE_TORCH_CUDA_LIMIT_H_
#define BFC_GLUE_TORCH_CUDA_LIMIT_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "block.h"

namespace bfc::glue {

// Not thread-safe, but for is_above_cap().
class Limit {
 public:
  double fraction() const { return fraction_; }

  std::optional<size_t> cap() const {
    if (fraction_ >= 1) return std::nullopt;
    return static_cast<size_t>(fraction_ * static_cast<double>(device_bytes_));
  }

  void Attach(bfc_allocator* allocator, size_t device_bytes) {
    allocator_ = allocator;
    device_bytes_ = device_bytes;
    ceiling_ = applied_ = StatsOf(allocator).limit_bytes;
    Check(Apply());
  }

  void SetFraction(double fraction) {
    const double before = std::exchange(fraction_, fraction);
    if (allocator_ == nullptr || Apply()) return;
    fraction_ = before;
    Check(false);
  }

  // The options named no limit, so it is only what was free at the start.
  void FollowDevice() { follows_device_ = true; }

  // Others may have given memory back.
  void RaiseTo(size_t obtainable_bytes) {
    if (!follows_device_ || obtainable_bytes <= ceiling_) return;
    ceiling_ = obtainable_bytes;
    Apply();
  }

  bool is_above_cap() const { return is_above_cap_; }

  // Comes nearer to a cap that was set below what was live then. Trying takes
  // a trim, so it waits until that can succeed.
  void Tighten(size_t active_bytes) {
    if (active_bytes > Wanted() || active_bytes >= active_when_tried_) return;
    Apply();
    active_when_tried_ = active_bytes;
  }

 private:
  size_t Wanted() const {
    return std::max<size_t>(1, std::min(ceiling_, cap().value_or(SIZE_MAX)));
  }

  // False if the limit cannot change, as under growth=fixed.
  bool Apply() {
    active_when_tried_ = SIZE_MAX;
    is_above_cap_ = false;
    if (Wanted() == applied_) return true;
    if (bfc_set_limit(allocator_, Wanted()) != BFC_OK) {
      if (!RanOutOfMemory()) return false;
      // PyTorch takes a cap below what is live, and then only refuses to grow.
      bfc_trim(allocator_);
      bfc_set_limit(allocator_, StatsOf(allocator_).pool_bytes);
    }
    applied_ = StatsOf(allocator_).limit_bytes;
    is_above_cap_ = applied_ > Wanted();
    return true;
  }

  std::atomic<bool> is_above_cap_ = false;
  bfc_allocator* allocator_ = nullptr;
  double fraction_ = 1;
  bool follows_device_ = false;
  size_t device_bytes_ = 0;
  size_t ceiling_ = 0;  // The limit without a cap.
  size_t applied_ = 0;
  size_t active_when_tried_ = SIZE_MAX;
};

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_LIMIT_H_
