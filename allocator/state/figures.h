// The few numbers that decide why a request failed.
#ifndef BFC_ALLOCATOR_STATE_FIGURES_H_
#define BFC_ALLOCATOR_STATE_FIGURES_H_

#include <cstdint>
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
  // Set for paged growth, where room counts whole pages.
  std::optional<uint64_t> page_size;
  // Set by sources that know whether the device refused to give more.
  std::optional<bool> backing_refused;
};

}  // namespace bfc

#endif  // BFC_ALLOCATOR_STATE_FIGURES_H_
