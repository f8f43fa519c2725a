// The verdict in words.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "allocator/base/byte_size.h"
#include "allocator/base/format.h"
#include "allocator/state/figures.h"
#include "allocator/state/quantities.h"
#include "allocator/state/verdict.h"

namespace bfc {
namespace {

// Whether it is the device that bounds the room, rather than a limit.
bool DeviceBoundsRoom(const Figures& figures) {
  return figures.device_free_bytes &&
         (!figures.cap_bytes || (*figures.cap_bytes - PoolOf(figures)).low >
                                    figures.device_free_bytes->low);
}

std::string LimitName(const Figures& figures) {
  return figures.cap_bytes ? "the job's own cap" : "the limit";
}

std::string ExceedsSentence(const Figures& figures) {
  const std::string request = FormatRange(*figures.failed_request_bytes);
  if (IsAbsurd(figures)) {
    return absl::StrCat("The size is absurd: one request was for ", request,
                        ", which no device has. It comes from a wrong shape, "
                        "not from a shortage of memory.");
  }
  if (!FaceValue(CeilingOf(figures))) {
    return absl::StrCat("One request for ", request,
                        " is far more than the device has: it can never fit.");
  }
  return internal::Format(
      "One request for %s is larger than %s of %s: it can never fit, so the "
      "job has to shrink.",
      request,
      figures.cap_bytes           ? "the job's own cap"
      : figures.device_bytes      ? "the device's whole memory"
      : figures.device_free_bytes ? "the pool's whole reach"
                                  : "the whole limit",
      FormatRange(*CeilingOf(figures)));
}

std::string FragmentationSentence(const Figures& figures) {
  const std::string request = FormatRange(*figures.failed_request_bytes);
  const std::string free = FormatRange(FreeOf(figures));
  const std::string room = FormatRange(RoomOf(figures).value_or(ByteRange{}));
  if (AtLeast(FreeOf(figures), *figures.failed_request_bytes) ==
      Holds::kAlways) {
    std::string sentence = internal::Format(
        "Fragmentation: %s is free%s, but no single piece holds the request "
        "for %s",
        free, figures.device_free_bytes ? " in the pool" : "", request);
    if (figures.usable_hole_bytes &&
        figures.usable_hole_bytes != figures.largest_free_bytes) {
      absl::StrAppend(&sentence,
                      "; the largest of its own size class, stream and pool "
                      "is ",
                      FormatRange(*figures.usable_hole_bytes));
    } else if (figures.largest_free_bytes) {
      absl::StrAppend(&sentence, "; the largest is ",
                      FormatRange(*figures.largest_free_bytes));
    }
    return sentence + ".";
  }
  if (CouldGrow(figures)) {
    return internal::Format(
        "No free piece holds the request for %s, so the pool would have to "
        "grow; the limit allows %s more, and the device has not refused.",
        request, room);
  }
  return internal::Format(
      "Fragmentation: the request for %s needs one piece, but what is left is "
      "split between %s free in the pool and %s %s.",
      request, free, room,
      DeviceBoundsRoom(figures)
          ? "free on the device"
          : absl::StrCat("that ", LimitName(figures), " still allows"));
}

std::string ExhaustedSentence(const Figures& figures) {
  const ByteRange request = *figures.failed_request_bytes;
  std::string sentence =
      "The memory is full: the request was for " + FormatRange(request);
  if (AtLeast(FreePlusRoom(figures), request) != Holds::kNever) {
    absl::StrAppend(&sentence, ", which takes a new segment of ",
                    FormatRange(GrowthNeeded(figures)));
  }
  const ByteRange left = FreePlusRoom(figures);
  absl::StrAppend(&sentence,
                  left.low == 0 && !left.exact() ? ", and " : ", and only ",
                  FormatRange(left), " is left");
  if (figures.bytes_in_use) {
    absl::StrAppend(&sentence, ", with ", FormatRange(*figures.bytes_in_use),
                    " in use");
  }
  return sentence + ".";
}

std::string UnknownSentence(const Figures& figures) {
  const ByteRange request = *figures.failed_request_bytes;
  const std::string failed =
      request.high == kAnything.high
          ? "A request of unknown size failed"
          : absl::StrCat("A request for ", FormatRange(request), " failed");
  const std::optional<ByteRange> room = RoomOf(figures);
  std::string cause;
  if (room && AtLeast(*room, request) == Holds::kNever &&
      (figures.device_free_bytes || !figures.backing_refused.value_or(false))) {
    cause =
        DeviceBoundsRoom(figures)
            ? absl::StrCat("the device had only ", FormatRange(*room), " free")
            : absl::StrCat(LimitName(figures), " allowed only ",
                           FormatRange(*room), " more");
  } else if (figures.backing_refused.value_or(false)) {
    cause = "the device refused more memory";
  } else {
    return failed + ", and the figures are too few or too rough to say why.";
  }
  return absl::StrCat(failed, ": ", cause,
                      ". The figures do not tell whether the pool itself was "
                      "full or fragmented.");
}

std::string VerdictSentence(const Figures& figures) {
  if (!figures.failed_request_bytes) return "No failed request is recorded.";
  const std::string request = FormatRange(*figures.failed_request_bytes);
  switch (Judge(figures)) {
    case Verdict::kRequestExceedsLimit:
      return ExceedsSentence(figures);
    case Verdict::kFits:
      return internal::Format(
          "A free piece of %s would hold the request for %s: it was freed "
          "after the failure, or was not yet safe for this request to use.",
          FormatRange(figures.usable_hole_bytes ? *figures.usable_hole_bytes
                                                : *figures.largest_free_bytes),
          request);
    case Verdict::kFragmentation:
      return FragmentationSentence(figures);
    case Verdict::kGrowthRefused:
      return internal::Format(
          "The device refused more memory: the request was for %s, and %s %s "
          "more.",
          request,
          DeviceBoundsRoom(figures) ? "it reported room for"
                                    : LimitName(figures) + " allowed",
          FormatRange(RoomOf(figures).value_or(ByteRange{})));
    case Verdict::kPadding:
      return internal::Format(
          "Padding took the space: chunks in use are %s larger than their "
          "tensors, which leaves %s for a request for %s.",
          FormatRange(*figures.padding_bytes),
          FormatRange(FreePlusRoom(figures)), request);
    case Verdict::kExhausted:
      return ExhaustedSentence(figures);
    case Verdict::kNone:
    case Verdict::kUnknown:
      break;
  }
  return UnknownSentence(figures);
}

}  // namespace

std::string Headline(const Figures& figures) {
  const Verdict verdict = Judge(figures);
  if (MustShrink(figures) != true || verdict == Verdict::kRequestExceedsLimit) {
    return VerdictSentence(figures);
  }
  const ByteRange demand = DemandOf(figures);
  const ByteRange most = *ObtainableOf(figures);
  const bool bounded = demand.high - demand.low <= demand.low / 50 &&
                       FaceValue(most).has_value();
  const double share =
      static_cast<double>(bounded ? demand.middle() : demand.low) /
      static_cast<double>(
          std::max<uint64_t>(1, bounded ? most.middle() : most.high));
  const std::string shrink = internal::Format(
      "The job has to shrink: the live tensors and this request come to "
      "%s%.0f%% of %s, so better placement would gain little.",
      bounded ? "" : "at least ", 100 * share,
      DeviceBoundsRoom(figures)
          ? absl::StrCat("all that the pool could get (",
                         FormatFigure(bounded ? most : ByteRange{0, most.high}),
                         ")")
          : absl::StrCat(LimitName(figures), " of ", FormatRange(most)));
  const ByteRange request = *figures.failed_request_bytes;
  if (verdict == Verdict::kFragmentation && figures.device_free_bytes) {
    // A full device always has some idle memory, which is not the trouble.
    return absl::StrCat(shrink, " The request was for ", FormatRange(request),
                        ", and no piece of the pool's ",
                        FormatFigure(FreeOf(figures)),
                        " of idle memory held it.");
  }
  if (verdict != Verdict::kUnknown) {
    return absl::StrCat(shrink, " ", VerdictSentence(figures));
  }
  return request.high == kAnything.high
             ? shrink
             : absl::StrCat(shrink, " The request was for ",
                            FormatRange(request), ".");
}

std::string FormatFigure(ByteRange range) {
  return FaceValue(range) ? FormatSize(range.middle()) : FormatRange(range);
}

std::string FormatRange(ByteRange range) {
  if (range.exact()) return FormatSize(range.low);
  if (range == kAnything) return "an unknown amount";
  if (range.high == kAnything.high) return "at least " + FormatSize(range.low);
  if (range.low == 0) return "at most " + FormatSize(range.high);
  if (range.high - range.low <= range.low / 10) {
    return "about " + FormatSize(range.middle());
  }
  return absl::StrCat(FormatSize(range.low), " to ", FormatSize(range.high));
}

}  // namespace bfc
