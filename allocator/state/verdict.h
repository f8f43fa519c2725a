// Why a request failed, from the figures alone. A live allocator's error and
// the report on another framework's log both come from here.
#ifndef BFC_ALLOCATOR_STATE_VERDICT_H_
#define BFC_ALLOCATOR_STATE_VERDICT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "allocator/state/figures.h"

namespace bfc {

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

// A verdict stands only if it holds over the whole range of every figure.
Verdict Judge(const Figures& figures);

// The name in JSON, such as "growth_refused".
std::string_view VerdictName(Verdict verdict);

// The verdict and the figures behind it, in a sentence or two for a person.
std::string Headline(const Figures& figures);

// How much more the limit allowed the pool to obtain. Empty if unknown.
std::optional<ByteRange> RoomOf(const Figures& figures);

// Whether the request could have been met by growing, with nothing refusing.
// This is so when a user asks about a request that never failed.
bool CouldGrow(const Figures& figures);

// Whether the live tensors and the failed request surely come to 95% of the
// limit, so that better placement would gain little.
bool MustShrink(const Figures& figures);

// "3.50 KiB", "about 2.31 GiB", "at most 8.00 MiB": as exact as the range is.
std::string FormatRange(ByteRange range);

}  // namespace bfc

#endif  // BFC_ALLOCATOR_STATE_VERDICT_H_
