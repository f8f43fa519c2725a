#include "allocator/state/verdict.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "allocator/state/figures.h"
#include "allocator/state/quantities.h"

namespace bfc {
namespace {

constexpr uint64_t kAbsurdBytes = uint64_t{16} << 40;
// A process's context and libraries take up to about this much.
constexpr ByteRange kLargestContext = ByteRange::Exactly(uint64_t{3} << 29);

Holds Not(Holds holds) {
  if (holds == Holds::kSometimes) return holds;
  return holds == Holds::kNever ? Holds::kAlways : Holds::kNever;
}

ByteRange OneIn(uint64_t parts, ByteRange whole) {
  const ByteRange rounded_up = whole + ByteRange::Exactly(parts - 1);
  return {rounded_up.low / parts, rounded_up.high / parts};
}

Holds RequestExceedsLimit(const Figures& figures) {
  if (const std::optional<ByteRange> ceiling = CeilingOf(figures)) {
    return Exceeds(*figures.failed_request_bytes, *ceiling);
  }
  return IsAbsurd(figures) ? Holds::kAlways : Holds::kNever;
}

Holds DeviceHoldsRequest(const Figures& figures) {
  if (!figures.device_free_bytes) return Holds::kNever;
  return AtLeast(InWholePages(*figures.device_free_bytes, figures),
                 GrowthNeeded(figures));
}

Holds Capped(const Figures& figures) {
  return figures.cap_bytes ? DeviceHoldsRequest(figures) : Holds::kNever;
}

Holds DeviceHadRoom(const Figures& figures) {
  return figures.cap_bytes ? Holds::kNever : DeviceHoldsRequest(figures);
}

Holds HeldOutside(const Figures& figures) {
  if (!figures.outside_bytes) return Holds::kNever;
  return std::min({Not(Capped(figures)), MuchIsOutside(figures),
                   AtLeast(FreePlusRoom(figures) + *figures.outside_bytes,
                           *figures.failed_request_bytes)});
}

Holds Leaks(const Figures& figures) {
  if (!figures.limit_bytes) return Holds::kNever;
  return Covers(figures.leaked_bytes, OneIn(4, *figures.limit_bytes));
}

Holds PaddingIsToBlame(const Figures& figures) {
  if (!figures.padding_bytes) return Holds::kNever;
  return std::min(AtLeast(FreePlusRoom(figures) + *figures.padding_bytes,
                          GrowthNeeded(figures)),
                  AtLeast(*figures.padding_bytes, OneIn(20, PoolOf(figures))));
}

bool MayHaveBeenRefused(const Figures& figures) {
  return figures.backing_refused.value_or(!figures.page_size);
}

}  // namespace

Verdict Judge(const Figures& figures) {
  if (!figures.failed_request_bytes) return Verdict::kNone;
  const ByteRange request = *figures.failed_request_bytes;
  const ByteRange growth = GrowthNeeded(figures);
  const ByteRange room = RoomOf(figures).value_or(ByteRange{});
  const auto rules = std::to_array<std::pair<Verdict, Holds>>({
      {Verdict::kRequestExceedsLimit, RequestExceedsLimit(figures)},
      {Verdict::kGrowthRefused, DeviceHadRoom(figures)},
      {Verdict::kGrowthRefused, HeldOutside(figures)},
      {Verdict::kFits,
       Covers(figures.usable_hole_bytes ? figures.usable_hole_bytes
                                        : figures.largest_free_bytes,
              request)},
      {Verdict::kFragmentation, AtLeast(FreeOf(figures), request)},
      {Verdict::kGrowthRefused,
       MayHaveBeenRefused(figures) ? AtLeast(room, growth) : Holds::kNever},
      {Verdict::kFragmentation, AtLeast(FreePlusRoom(figures), growth)},
      {Verdict::kPadding, PaddingIsToBlame(figures)},
      {Verdict::kExhausted, Holds::kAlways},
  });

  std::optional<Verdict> possible;
  for (const auto& [verdict, holds] : rules) {
    if (holds == Holds::kNever) continue;
    if (possible && verdict != *possible) return Verdict::kUnknown;
    if (holds == Holds::kAlways) return verdict;
    possible = verdict;
  }
  return Verdict::kUnknown;
}

std::optional<Cause> CauseOf(const Figures& figures) {
  if (!figures.failed_request_bytes) return std::nullopt;
  if (Capped(figures) == Holds::kAlways) return Cause::kCapped;
  if (RequestExceedsLimit(figures) == Holds::kAlways) return std::nullopt;
  const ByteRange request = *figures.failed_request_bytes;
  const auto rules = std::to_array<std::pair<Cause, Holds>>({
      {Cause::kDeviceHadRoom, DeviceHadRoom(figures)},
      {Cause::kHeldOutside, HeldOutside(figures)},
      {Cause::kLeak, Leaks(figures)},
      {Cause::kGraphPools, Covers(figures.private_free_bytes, request)},
      {Cause::kOtherStream, Covers(figures.other_stream_hole_bytes, request)},
  });
  for (const auto& [cause, holds] : rules) {
    if (holds == Holds::kAlways) return cause;
  }
  return std::nullopt;
}

std::string_view VerdictName(Verdict verdict) {
  switch (verdict) {
    case Verdict::kNone:
      return "none";
    case Verdict::kRequestExceedsLimit:
      return "request_exceeds_limit";
    case Verdict::kFits:
      return "fits";
    case Verdict::kFragmentation:
      return "fragmentation";
    case Verdict::kGrowthRefused:
      return "growth_refused";
    case Verdict::kPadding:
      return "padding";
    case Verdict::kExhausted:
      return "exhausted";
    case Verdict::kUnknown:
      break;
  }
  return "unknown";
}

std::string_view CauseName(Cause cause) {
  switch (cause) {
    case Cause::kCapped:
      return "capped";
    case Cause::kDeviceHadRoom:
      return "device_had_room";
    case Cause::kHeldOutside:
      return "held_outside";
    case Cause::kLeak:
      return "leak";
    case Cause::kGraphPools:
      return "graph_pools";
    case Cause::kOtherStream:
      break;
  }
  return "other_stream";
}

bool IsAbsurd(const Figures& figures) {
  return figures.failed_request_bytes &&
         figures.failed_request_bytes->middle() >= kAbsurdBytes &&
         figures.failed_request_bytes->low >= kAbsurdBytes / 100 * 99;
}

Holds MuchIsOutside(const Figures& figures) {
  if (!figures.outside_bytes || !figures.device_bytes) return Holds::kNever;
  const ByteRange outside = *figures.outside_bytes;
  return std::min({Exceeds(outside, OneIn(4, *figures.device_bytes)),
                   Exceeds(outside, kLargestContext),
                   Exceeds(outside, FreeOf(figures))});
}

bool CouldGrow(const Figures& figures) {
  return figures.failed_request_bytes && !MayHaveBeenRefused(figures) &&
         Covers(RoomOf(figures), GrowthNeeded(figures)) == Holds::kAlways;
}

std::optional<bool> MustShrink(const Figures& figures) {
  const std::optional<ByteRange> most = ObtainableOf(figures);
  if (!figures.failed_request_bytes || !most) return std::nullopt;
  const Holds holds =
      AtLeast(DemandOf(figures),
              {most->low - most->low / 20, most->high - most->high / 20});
  if (holds == Holds::kSometimes) return std::nullopt;
  return holds == Holds::kAlways;
}

}  // namespace bfc
