// Why a request failed, from the figures alone. A live allocator's error and
// the report on another framework's log both come from here.
#ifndef BFC_ALLOCATOR_STATE_VERDICT_H_
#define BFC_ALLOCATOR_STATE_VERDICT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "allocator/state/figures.h"
#include "allocator/state/quantities.h"  // IWYU pragma: export

namespace bfc {

// What became of this one request.
enum class Verdict : uint8_t {
  kNone,
  kRequestExceedsLimit,
  kFits,
  kFragmentation,
  kGrowthRefused,
  kPadding,
  kExhausted,
  kUnknown,
};

// What to act on, where that is more than the verdict says. In order of rank.
enum class Cause : uint8_t {
  kCapped,
  kDeviceHadRoom,
  kHeldOutside,
  kLeak,
  kGraphPools,
  kOtherStream,
};

// A verdict or a cause stands only if it holds over the whole range of every
// figure.
Verdict Judge(const Figures& figures);
std::optional<Cause> CauseOf(const Figures& figures);

// The names in JSON, such as "growth_refused".
std::string_view VerdictName(Verdict verdict);
std::string_view CauseName(Cause cause);

// Whether the request is of 16 TiB or more, which is a corrupt size.
bool IsAbsurd(const Figures& figures);

// Whether so much is held outside the pool that it is no mere context.
Holds MuchIsOutside(const Figures& figures);

// Whether the request could have been met by growing, with nothing refusing.
// This is so when a user asks about a request that never failed.
bool CouldGrow(const Figures& figures);

// Whether the live tensors and the failed request come to 95% of the pool and
// its room, so that better placement would gain little. Empty if unknown.
std::optional<bool> MustShrink(const Figures& figures);

// The verdict and the figures behind it, in a sentence or two for a person.
std::string Headline(const Figures& figures);

// "3.50 KiB", "about 2.31 GiB", "at most 8.00 MiB": as exact as the range is.
std::string FormatRange(ByteRange range);
// The same without the "about", for a figure that is quoted from its source.
std::string FormatFigure(ByteRange range);

}  // namespace bfc

#endif  // BFC_ALLOCATOR_STATE_VERDICT_H_
