// The few numbers that decide why a request failed.
#ifndef BFC_ALLOCATOR_STATE_FIGURES_H_
#define BFC_ALLOCATOR_STATE_FIGURES_H_

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

namespace bfc {

// A byte count known to lie in [low, high]. Logs round, so "2.31GiB" is a
// range.
struct ByteRange {
  uint64_t low = 0;
  uint64_t high = 0;

  static constexpr ByteRange Exactly(uint64_t bytes) { return {bytes, bytes}; }
  constexpr bool exact() const { return low == high; }
  constexpr uint64_t middle() const { return low + (high - low) / 2; }
  bool operator==(const ByteRange&) const = default;
};

inline constexpr ByteRange kAnything = {0,
                                        std::numeric_limits<uint64_t>::max()};

// Arithmetic on ranges stops at the ends of kAnything.
constexpr ByteRange operator+(ByteRange a, ByteRange b) {
  return {a.low + std::min(b.low, kAnything.high - a.low),
          a.high + std::min(b.high, kAnything.high - a.high)};
}

constexpr ByteRange operator-(ByteRange a, ByteRange b) {
  return {a.low - std::min(a.low, b.high), a.high - std::min(a.high, b.low)};
}

constexpr bool Overlap(ByteRange a, ByteRange b) {
  return a.low <= b.high && b.low <= a.high;
}

// An empty figure is one that the source does not give.
struct Figures {
  std::optional<ByteRange> bytes_in_use;
  std::optional<ByteRange> free_bytes;
  std::optional<ByteRange> largest_free_bytes;
  std::optional<ByteRange> padding_bytes;
  std::optional<ByteRange> limit_bytes;
  // As the allocator rounded it. Empty if nothing failed.
  std::optional<ByteRange> failed_request_bytes;
  // How much more the limit allowed, for sources that give this but no limit.
  std::optional<ByteRange> room_bytes;
  // Taken on the device but not by this pool: by other processes, the driver
  // and libraries.
  std::optional<ByteRange> outside_bytes;
  // Set for paged growth, where room counts whole pages.
  std::optional<uint64_t> page_size;
  // Set by sources that know whether the device refused to give more.
  std::optional<bool> backing_refused;

  // In use and free together, for sources that know it better than its parts.
  std::optional<ByteRange> pool_bytes;
  // The whole device, and what its driver still had free.
  std::optional<ByteRange> device_bytes;
  std::optional<ByteRange> device_free_bytes;
  // A limit that the user put on the pool. It is `limit_bytes` too.
  std::optional<ByteRange> cap_bytes;
  // Of `outside_bytes`, what this same process holds.
  std::optional<ByteRange> own_outside_bytes;

  // For a pool with compartments, such as PyTorch's.
  // What the pool had to obtain to serve the request: a whole segment.
  std::optional<ByteRange> segment_bytes;
  // The largest hole of the request's own stream, size class and pool.
  std::optional<ByteRange> usable_hole_bytes;
  // The largest hole that would be usable, were it not another stream's.
  std::optional<ByteRange> other_stream_hole_bytes;
  // Of `free_bytes`, what is idle in private pools, as of CUDA graphs.
  std::optional<ByteRange> private_free_bytes;

  // Of `bytes_in_use`, what a history shows to have grown steadily.
  std::optional<ByteRange> leaked_bytes;
};

}  // namespace bfc

#endif  // BFC_ALLOCATOR_STATE_FIGURES_H_
