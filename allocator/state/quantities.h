// What follows from a state's figures by arithmetic on their ranges.
#ifndef BFC_ALLOCATOR_STATE_QUANTITIES_H_
#define BFC_ALLOCATOR_STATE_QUANTITIES_H_

#include <cstdint>
#include <optional>

#include "allocator/state/figures.h"

namespace bfc {

// Whether a comparison of ranges is true. Ordered so that std::min is "and".
enum class Holds : uint8_t { kNever, kSometimes, kAlways };

Holds AtLeast(ByteRange a, ByteRange b);
Holds Exceeds(ByteRange a, ByteRange b);
// AtLeast(), but never if the source lacks the figure.
Holds Covers(const std::optional<ByteRange>& figure, ByteRange bytes);

// These are as wide as the figures leave them: kAnything at the worst.
ByteRange InUseOf(const Figures& figures);
ByteRange FreeOf(const Figures& figures);
ByteRange PoolOf(const Figures& figures);
ByteRange FreePlusRoom(const Figures& figures);

// How much more the pool could obtain: the device's free memory or what the
// limit leaves, whichever is less. Empty if unknown.
std::optional<ByteRange> RoomOf(const Figures& figures);

// The pool and its room together. Empty if unknown.
std::optional<ByteRange> ObtainableOf(const Figures& figures);

// What no request can exceed: the cap, the device or the limit.
std::optional<ByteRange> CeilingOf(const Figures& figures);

// These two require a failed request.
// The bytes that the live tensors asked for, and the request.
ByteRange DemandOf(const Figures& figures);
// By how much the pool had to grow to serve the request.
ByteRange GrowthNeeded(const Figures& figures);

// `bytes` in whole pages, if the pool is paged.
ByteRange InWholePages(ByteRange bytes, const Figures& figures);

// The figure as its source printed it. Empty if it is a bound, not a rounding.
std::optional<uint64_t> FaceValue(const std::optional<ByteRange>& figure);

}  // namespace bfc

#endif  // BFC_ALLOCATOR_STATE_QUANTITIES_H_
