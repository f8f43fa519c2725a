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
};

}  // namespace bfc

#endif  // BFC_ALLOCATOR_STATE_FIGURES_H_
