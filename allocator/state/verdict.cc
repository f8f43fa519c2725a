#include "allocator/state/verdict.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/figures.h"

namespace bfc {
namespace {

uint64_t Middle(ByteRange range) {
  return range.low + (range.high - range.low) / 2;
}

// Ordered so that std::min is "and".
enum class Holds : uint8_t { kNever, kSometimes, kAlways };

Holds AtLeast(ByteRange a, ByteRange b) {
  if (a.low >= b.high) return Holds::kAlways;
  return a.high < b.low ? Holds::kNever : Holds::kSometimes;
}

Holds Exceeds(ByteRange a, ByteRange b) {
  return AtLeast(a, b + ByteRange::Exactly(1));
}

ByteRange InUse(const Figures& figures) {
  return figures.bytes_in_use.value_or(kAnything);
}

ByteRange Free(const Figures& figures) {
  if (figures.free_bytes) return *figures.free_bytes;
  if (!figures.limit_bytes) return kAnything;
  const ByteRange taken =
      InUse(figures) + figures.room_bytes.value_or(ByteRange{});
  return {0, (*figures.limit_bytes - taken).high};
}

ByteRange FreePlusRoom(const Figures& figures) {
  const ByteRange free = Free(figures);
  ByteRange sum = free + RoomOf(figures).value_or(ByteRange{});
  if (figures.limit_bytes && !figures.room_bytes && !figures.page_size) {
    // Room falls as free bytes rise, so their sum is known better than either.
    const ByteRange unused = *figures.limit_bytes - InUse(figures);
    sum = {std::max(free.low, unused.low), std::max(free.high, unused.high)};
  }
  return sum;
}

Holds PaddingIsToBlame(const Figures& figures, ByteRange request) {
  if (!figures.padding_bytes) return Holds::kNever;
  const ByteRange rounded_up =
      InUse(figures) + Free(figures) + ByteRange::Exactly(19);
  const ByteRange twentieth = {rounded_up.low / 20, rounded_up.high / 20};
  return std::min(
      AtLeast(FreePlusRoom(figures) + *figures.padding_bytes, request),
      AtLeast(*figures.padding_bytes, twentieth));
}

bool MayHaveBeenRefused(const Figures& figures) {
  return figures.backing_refused.value_or(!figures.page_size);
}

// The bytes that the live tensors asked for, and the failed request.
ByteRange Demand(const Figures& figures) {
  return InUse(figures) - figures.padding_bytes.value_or(ByteRange{}) +
         *figures.failed_request_bytes;
}

std::string FragmentationSentence(const Figures& figures) {
  const std::string request = FormatRange(*figures.failed_request_bytes);
  const std::string free = FormatRange(Free(figures));
  const ByteRange room = RoomOf(figures).value_or(ByteRange{});
  if (AtLeast(Free(figures), *figures.failed_request_bytes) == Holds::kAlways) {
    std::string sentence = absl::StrFormat(
        "Fragmentation: %s is free, but no single piece holds the request for "
        "%s",
        free, request);
    if (figures.largest_free_bytes) {
      absl::StrAppend(&sentence, "; the largest is ",
                      FormatRange(*figures.largest_free_bytes));
    }
    return sentence + ".";
  }
  if (CouldGrow(figures)) {
    return absl::StrFormat(
        "No free piece holds the request for %s, so the pool would have to "
        "grow; the limit allows %s more, and the device has not refused.",
        request, FormatRange(room));
  }
  return absl::StrFormat(
      "Fragmentation: the request for %s needs one piece, but what is left is "
      "split between %s free in the pool and %s that the limit still allows.",
      request, free, FormatRange(room));
}

std::string ExhaustedSentence(const Figures& figures) {
  std::string sentence = absl::StrFormat(
      "The memory is full: the request was for %s, and only %s is left",
      FormatRange(*figures.failed_request_bytes),
      FormatRange(FreePlusRoom(figures)));
  if (figures.bytes_in_use) {
    absl::StrAppend(&sentence, ", with ", FormatRange(*figures.bytes_in_use),
                    " in use");
  }
  return sentence + ".";
}

std::string UnknownSentence(const Figures& figures) {
  const ByteRange request = *figures.failed_request_bytes;
  const std::string failed =
      absl::StrCat("A request for ", FormatRange(request), " failed");
  const std::optional<ByteRange> room = RoomOf(figures);
  std::string cause;
  if (figures.backing_refused.value_or(false)) {
    cause = "the device refused more memory";
  } else if (room && AtLeast(*room, request) == Holds::kNever) {
    cause =
        absl::StrCat("the limit allowed only ", FormatRange(*room), " more");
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
      return absl::StrFormat(
          "One request for %s is larger than the whole limit of %s: it can "
          "never fit, so the job has to shrink.",
          request, FormatRange(*figures.limit_bytes));
    case Verdict::kFits:
      return absl::StrFormat(
          "A free piece of %s would hold the request for %s: it was freed "
          "after the failure, or was not yet safe for this request to use.",
          FormatRange(*figures.largest_free_bytes), request);
    case Verdict::kFragmentation:
      return FragmentationSentence(figures);
    case Verdict::kGrowthRefused:
      return absl::StrFormat(
          "The device refused more memory: the request was for %s, and the "
          "limit allowed %s more.",
          request, FormatRange(RoomOf(figures).value_or(ByteRange{})));
    case Verdict::kPadding:
      return absl::StrFormat(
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

std::optional<ByteRange> RoomOf(const Figures& figures) {
  std::optional<ByteRange> room = figures.room_bytes;
  if (!room && figures.limit_bytes) {
    room = *figures.limit_bytes - (InUse(figures) + Free(figures));
  }
  if (const uint64_t page = figures.page_size.value_or(0); room && page != 0) {
    room = ByteRange{room->low / page * page, room->high / page * page};
  }
  return room;
}

Verdict Judge(const Figures& figures) {
  if (!figures.failed_request_bytes) return Verdict::kNone;
  const ByteRange request = *figures.failed_request_bytes;
  const ByteRange room = RoomOf(figures).value_or(ByteRange{});
  const std::array<std::pair<Verdict, Holds>, 7> rules = {{
      {Verdict::kRequestExceedsLimit,
       figures.limit_bytes ? Exceeds(request, *figures.limit_bytes)
                           : Holds::kNever},
      {Verdict::kFits, figures.largest_free_bytes
                           ? AtLeast(*figures.largest_free_bytes, request)
                           : Holds::kNever},
      {Verdict::kFragmentation, AtLeast(Free(figures), request)},
      {Verdict::kGrowthRefused,
       MayHaveBeenRefused(figures) ? AtLeast(room, request) : Holds::kNever},
      {Verdict::kFragmentation, AtLeast(FreePlusRoom(figures), request)},
      {Verdict::kPadding, PaddingIsToBlame(figures, request)},
      {Verdict::kExhausted, Holds::kAlways},
  }};

  std::optional<Verdict> possible;
  for (const auto& [verdict, holds] : rules) {
    if (holds == Holds::kNever) continue;
    if (possible && verdict != *possible) return Verdict::kUnknown;
    if (holds == Holds::kAlways) return verdict;
    possible = verdict;
  }
  return Verdict::kUnknown;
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

bool CouldGrow(const Figures& figures) {
  const std::optional<ByteRange> room = RoomOf(figures);
  return room && figures.failed_request_bytes && !MayHaveBeenRefused(figures) &&
         AtLeast(*room, *figures.failed_request_bytes) == Holds::kAlways;
}

bool MustShrink(const Figures& figures) {
  if (!figures.failed_request_bytes || !figures.limit_bytes) return false;
  const uint64_t limit = figures.limit_bytes->high;
  return Demand(figures).low >= limit - limit / 20;
}

std::string Headline(const Figures& figures) {
  if (!MustShrink(figures) || Judge(figures) == Verdict::kRequestExceedsLimit) {
    return VerdictSentence(figures);
  }
  const ByteRange demand = Demand(figures);
  const bool bounded = demand.high - demand.low <= demand.low / 50;
  const double share =
      static_cast<double>(bounded ? Middle(demand) : demand.low) /
      static_cast<double>(std::max<uint64_t>(1, Middle(*figures.limit_bytes)));
  return absl::StrFormat(
      "The job has to shrink: the live tensors and this request come to "
      "%s%.0f%% of the limit of %s, so better placement would gain little. %s",
      bounded ? "" : "at least ", 100 * share,
      FormatRange(*figures.limit_bytes), VerdictSentence(figures));
}

std::string FormatRange(ByteRange range) {
  if (range.exact()) return FormatSize(range.low);
  if (range == kAnything) return "an unknown amount";
  if (range.high == kAnything.high) return "at least " + FormatSize(range.low);
  if (range.low == 0) return "at most " + FormatSize(range.high);
  if (range.high - range.low <= range.low / 10) {
    return "about " + FormatSize(Middle(range));
  }
  return absl::StrCat(FormatSize(range.low), " to ", FormatSize(range.high));
}

}  // namespace bfc
