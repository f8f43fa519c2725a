// Pages that are mapped into a range, as bfc's and those of expandable segments
// are, cannot be exported or registered as cudaMalloc's memory can. Libraries
// ask PyTorch's setting which kind they have, and turn it off to get the plain
// one. So bfc turns it on, and PyTorch's own allocator serves while it is off.
#ifndef BFC_GLUE_TORCH_CUDA_PLAIN_MEMORY_H_
#define BFC_GLUE_TORCH_CUDA_PLAIN_MEMORY_H_

#include <mutex>

#include "block.h"

namespace bfc::glue {

inline bool IsExpandable() {
  return CUDAAllocatorConfig::expandable_segments();
}

inline void SetExpandable(bool on) {
  c10::cuda::CUDACachingAllocator::setAllocatorSettings(
      on ? "expandable_segments:True" : "expandable_segments:False");
}

// While one lives, PyTorch's own allocator gives plain memory.
class PlainScope {
 public:
  PlainScope() {
    const std::lock_guard lock(mutex_);
    if (depth_++ > 0) return;
    was_expandable_ = IsExpandable();
    if (was_expandable_) SetExpandable(false);
  }
  ~PlainScope() {
    const std::lock_guard lock(mutex_);
    if (--depth_ == 0 && was_expandable_) SetExpandable(true);
  }
  PlainScope(const PlainScope&) = delete;
  PlainScope& operator=(const PlainScope&) = delete;

  // Whether the program has turned the setting off, rather than some scope.
  static bool IsAskedFor() {
    if (IsExpandable()) return false;
    const std::lock_guard lock(mutex_);
    return !(depth_ > 0 ? was_expandable_ : IsExpandable());
  }

 private:
  static inline std::mutex mutex_;
  static inline int depth_ = 0;
  static inline bool was_expandable_ = false;
};

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_PLAIN_MEMORY_H_
