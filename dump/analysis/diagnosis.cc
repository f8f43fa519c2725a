#include "dump/analysis/diagnosis.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "allocator/state/circumstances.h"
#include "allocator/state/figures.h"
#include "allocator/state/platform.h"
#include "allocator/state/quantities.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"

namespace bfc {
namespace {

constexpr uint64_t kMiB = 1 << 20;
// Of Intel's Arc cards.
constexpr uint64_t kLargestIntelBuffer = 4096 * kMiB;

uint64_t DeviceSize(const Figures& figures) {
  return figures.device_bytes.value_or(CeilingOf(figures).value_or(ByteRange{}))
      .middle();
}

bool IsBarelyFree(const Figures& figures) {
  if (!figures.device_free_bytes || !figures.failed_request_bytes ||
      figures.failed_request_bytes->high == kAnything.high) {
    return false;
  }
  const ByteRange free = InWholePages(*figures.device_free_bytes, figures);
  const ByteRange needed = GrowthNeeded(figures);
  return AtLeast(free, needed) != Holds::kNever &&
         (free - needed).low < std::min(DeviceSize(figures) / 32, 1024 * kMiB);
}

std::optional<ByteRange> IfNotable(ByteRange outside, const Figures& figures) {
  const bool notable =
      MuchIsOutside(figures) == Holds::kAlways
          ? outside.low > DeviceSize(figures) / 10
          : outside.low > std::max(1536 * kMiB, DeviceSize(figures) / 20);
  return notable ? std::optional(outside) : std::nullopt;
}

// Whether idle memory is worth winning back, or a crumb beside a full pool.
bool IsWorthWinning(ByteRange idle, const Figures& figures) {
  return MustShrink(figures) != true || idle.low > DeviceSize(figures) / 25;
}

Trouble OutsideTrouble(const Diagnosis& diagnosis) {
  return diagnosis.own_outside.value_or(ByteRange{}).low >
                 diagnosis.others_outside.value_or(ByteRange{}).low
             ? Trouble::kOwnOutside
             : Trouble::kOthersHoldIt;
}

std::optional<Trouble> TroubleOf(Cause cause, const Diagnosis& diagnosis) {
  const Figures& figures = diagnosis.figures;
  switch (cause) {
    case Cause::kCapped:
      return AtLeast(*RoomOf(figures), GrowthNeeded(figures)) == Holds::kAlways
                 ? Trouble::kDeviceHadRoom
                 : Trouble::kCapped;
    case Cause::kDeviceHadRoom:
      return Trouble::kDeviceHadRoom;
    case Cause::kHeldOutside:
      return OutsideTrouble(diagnosis);
    case Cause::kLeak:
      return Trouble::kLeak;
    case Cause::kGraphPools:
      if (!IsWorthWinning(*figures.private_free_bytes, figures)) break;
      return Trouble::kGraphPools;
    case Cause::kOtherStream:
      if (!IsWorthWinning(*figures.other_stream_hole_bytes, figures)) break;
      return Trouble::kOtherStream;
  }
  return std::nullopt;
}

Trouble TroubleOf(const State& state, const Diagnosis& diagnosis) {
  const Figures& figures = diagnosis.figures;
  const Verdict verdict = Judge(figures);
  if (verdict == Verdict::kNone) return Trouble::kNone;
  if (verdict == Verdict::kRequestExceedsLimit && IsAbsurd(figures)) {
    return Trouble::kAbsurdSize;
  }
  if (PlatformOf(state) == Platform::kIntel &&
      figures.failed_request_bytes->low > kLargestIntelBuffer &&
      Covers(RoomOf(figures), *figures.failed_request_bytes) ==
          Holds::kAlways) {
    return Trouble::kOverIntelLimit;
  }
  if (const std::optional<Cause> cause = CauseOf(figures)) {
    if (const auto trouble = TroubleOf(*cause, diagnosis)) return *trouble;
  }
  if (verdict == Verdict::kRequestExceedsLimit) return Trouble::kOneTensor;
  // With the request cut off, this much is still plain.
  if (verdict == Verdict::kUnknown &&
      MuchIsOutside(figures) == Holds::kAlways) {
    return OutsideTrouble(diagnosis);
  }
  if (verdict == Verdict::kExhausted || MustShrink(figures) == true) {
    return Trouble::kFull;
  }
  switch (verdict) {
    case Verdict::kFits:
      return Trouble::kNotYetSafe;
    case Verdict::kFragmentation:
      return CouldGrow(figures) ? Trouble::kWouldGrow : Trouble::kFragmented;
    case Verdict::kGrowthRefused:
      return Trouble::kRefused;
    case Verdict::kPadding:
      return Trouble::kPadding;
    default:
      return Trouble::kUnknown;
  }
}

}  // namespace

Diagnosis Diagnose(const State& state, const Figures& figures) {
  Diagnosis diagnosis = {.figures = figures};
  if (IsBarelyFree(figures) && !figures.cap_bytes) {
    const ByteRange free = *figures.device_free_bytes;
    const ByteRange needed = GrowthNeeded(figures);
    if (AtLeast(free, needed) == Holds::kAlways) diagnosis.barely_free = free;
    const uint64_t most = needed.low - std::min<uint64_t>(needed.low, 1);
    diagnosis.figures.device_free_bytes = diagnosis.figures.room_bytes =
        ByteRange{std::min(free.low, most), most};
  }
  if (figures.outside_bytes) {
    const ByteRange own = figures.own_outside_bytes.value_or(ByteRange{});
    ByteRange listed;
    for (const OtherProcess& other : state.circumstances.other_processes) {
      listed = listed + other.bytes;
    }
    // The list is sharper than a difference, if it names nearly everything.
    const ByteRange others = *figures.outside_bytes - own;
    diagnosis.own_outside = IfNotable(own, figures);
    diagnosis.others_outside = IfNotable(
        listed.high >= others.low / 10 * 9 && listed.high != 0 ? listed
                                                               : others,
        figures);
  }
  diagnosis.function_is_small =
      state.circumstances.function_bytes.value_or(kAnything).high < 1024 * kMiB;
  diagnosis.trouble = TroubleOf(state, diagnosis);
  return diagnosis;
}

}  // namespace bfc
