// The arithmetic of PyTorch's caching allocator.
#ifndef BFC_ALLOCATOR_POLICY_PYTORCH_RULES_H_
#define BFC_ALLOCATOR_POLICY_PYTORCH_RULES_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "allocator/base/pytorch_settings.h"
#include "allocator/base/units.h"

namespace bfc::internal {

class PyTorchRules {
 public:
  static constexpr Bytes kBlockUnit{512};
  static constexpr Bytes kMiB{1 << 20};
  static constexpr Bytes kSegmentUnit = 2 * kMiB;

  PyTorchRules(const PyTorchSettings& settings, bool expandable)
      : settings_(settings),
        expandable_(expandable),
        large_segment_(settings.large_segment_size_mb * kMiB),
        oversize_(settings.max_split_size_mb
                      ? *settings.max_split_size_mb * kMiB
                      : 4 * kMaxBytes),
        oversize_padding_(settings.max_non_split_rounding_mb.value_or(
                              settings.large_segment_size_mb) *
                          kMiB) {}

  bool expandable() const { return expandable_; }

  // A request's size, which the rest of these take.
  Bytes Round(Bytes bytes) const {
    const auto& table = settings_.roundup_power2_divisions;
    const uint64_t divisions = table[std::min<size_t>(
        std::bit_width(Raw(bytes) >> 21), table.size() - 1)];
    if (divisions > 1 && bytes > divisions * kBlockUnit) {
      return RoundUp(bytes, Bytes{std::bit_floor(Raw(bytes)) / divisions});
    }
    return std::max(kBlockUnit, RoundUp(bytes, kBlockUnit));
  }

  // Small and large requests never share a segment.
  static bool IsSmall(Bytes size) { return size <= kMiB; }

  Bytes SegmentSize(Bytes size) const {
    return size < 10 * kMiB ? PageSize(IsSmall(size))
                            : RoundUp(size, kSegmentUnit);
  }
  // Of an expandable segment. It need not be a power of two.
  Bytes PageSize(bool small) const {
    return small ? kSegmentUnit : large_segment_;
  }

  // A block of this size or more is never split, unless it is expandable.
  Bytes oversize() const { return oversize_; }
  // Whether a request may have the block that fits it best.
  bool Accepts(Bytes block, Bytes size) const {
    return block < (size < oversize_ ? oversize_ : size + oversize_padding_);
  }
  bool Splits(Bytes block, Bytes size) const {
    if (IsSmall(size) || expandable_) return block - size >= kBlockUnit;
    return size < oversize_ && block - size > kMiB;
  }

  // What may be held of a device of `limit` bytes.
  Bytes Cap(Bytes limit) const {
    return capped() ? Share(settings_.per_process_memory_fraction, limit)
                    : limit;
  }
  bool capped() const { return settings_.per_process_memory_fraction < 1; }
  bool collects_garbage() const {
    return capped() && settings_.garbage_collection_threshold > 0;
  }
  // Garbage is collected from a pool larger than this.
  Bytes GarbageMark(Bytes limit) const {
    return Share(settings_.garbage_collection_threshold, Cap(limit));
  }

 private:
  static Bytes Share(double share, Bytes whole) {
    return Bytes{
        static_cast<uint64_t>(share * static_cast<double>(Raw(whole)))};
  }

  const PyTorchSettings settings_;
  const bool expandable_;
  const Bytes large_segment_;
  const Bytes oversize_;
  const Bytes oversize_padding_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_POLICY_PYTORCH_RULES_H_
