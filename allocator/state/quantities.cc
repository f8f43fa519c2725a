#include "allocator/state/quantities.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "allocator/state/figures.h"

namespace bfc {
namespace {

constexpr ByteRange kNothing;

ByteRange Lesser(ByteRange a, ByteRange b) {
  return {std::min(a.low, b.low), std::min(a.high, b.high)};
}

}  // namespace

Holds AtLeast(ByteRange a, ByteRange b) {
  if (a.low >= b.high) return Holds::kAlways;
  return a.high < b.low ? Holds::kNever : Holds::kSometimes;
}

Holds Exceeds(ByteRange a, ByteRange b) {
  return AtLeast(a, b + ByteRange::Exactly(1));
}

Holds Covers(const std::optional<ByteRange>& figure, ByteRange bytes) {
  return figure ? AtLeast(*figure, bytes) : Holds::kNever;
}

ByteRange InUseOf(const Figures& figures) {
  return figures.bytes_in_use.value_or(
      ByteRange{0, figures.pool_bytes.value_or(kAnything).high});
}

ByteRange FreeOf(const Figures& figures) {
  if (figures.free_bytes) return *figures.free_bytes;
  const ByteRange in_use = InUseOf(figures);
  if (figures.pool_bytes) return *figures.pool_bytes - in_use;
  ByteRange free = kAnything;
  if (figures.limit_bytes) {
    free = Lesser(free, *figures.limit_bytes -
                            (in_use + figures.room_bytes.value_or(kNothing)));
  }
  if (figures.device_bytes) {
    free = Lesser(free,
                  *figures.device_bytes -
                      (in_use + figures.device_free_bytes.value_or(kNothing) +
                       figures.outside_bytes.value_or(kNothing)));
  }
  return free;
}

ByteRange PoolOf(const Figures& figures) {
  return figures.pool_bytes.value_or(InUseOf(figures) + FreeOf(figures));
}

std::optional<ByteRange> RoomOf(const Figures& figures) {
  std::optional<ByteRange> room = figures.room_bytes;
  if (!room && figures.device_free_bytes) {
    room = figures.device_free_bytes;
    if (figures.cap_bytes) {
      room = Lesser(*room, *figures.cap_bytes - PoolOf(figures));
    }
  }
  if (!room && figures.limit_bytes) {
    room = *figures.limit_bytes - PoolOf(figures);
  }
  if (room) room = InWholePages(*room, figures);
  return room;
}

ByteRange FreePlusRoom(const Figures& figures) {
  const ByteRange free = FreeOf(figures);
  if (figures.limit_bytes && !figures.room_bytes && !figures.page_size &&
      !figures.device_free_bytes) {
    // Room falls as free bytes rise, so their sum is known better than either.
    const ByteRange unused = *figures.limit_bytes - InUseOf(figures);
    return {std::max(free.low, unused.low), std::max(free.high, unused.high)};
  }
  return free + RoomOf(figures).value_or(kNothing);
}

std::optional<ByteRange> ObtainableOf(const Figures& figures) {
  if (!figures.device_free_bytes) return figures.limit_bytes;
  const ByteRange obtainable =
      PoolOf(figures) + InWholePages(*figures.device_free_bytes, figures);
  return figures.cap_bytes ? Lesser(obtainable, *figures.cap_bytes)
                           : obtainable;
}

std::optional<ByteRange> CeilingOf(const Figures& figures) {
  if (figures.cap_bytes) return figures.cap_bytes;
  return figures.device_bytes ? figures.device_bytes : figures.limit_bytes;
}

ByteRange DemandOf(const Figures& figures) {
  return InUseOf(figures) - figures.padding_bytes.value_or(kNothing) +
         *figures.failed_request_bytes;
}

ByteRange GrowthNeeded(const Figures& figures) {
  return figures.segment_bytes.value_or(*figures.failed_request_bytes);
}

ByteRange InWholePages(ByteRange bytes, const Figures& figures) {
  const uint64_t page = std::max<uint64_t>(1, figures.page_size.value_or(1));
  return {bytes.low / page * page, bytes.high / page * page};
}

std::optional<uint64_t> FaceValue(const std::optional<ByteRange>& figure) {
  if (!figure || figure->high - figure->low > figure->low / 8) {
    return std::nullopt;
  }
  return figure->middle();
}

}  // namespace bfc
