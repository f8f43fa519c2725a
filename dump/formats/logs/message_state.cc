#include "dump/formats/logs/message_state.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "allocator/state/circumstances.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/formats/logs/cursor.h"
#include "dump/formats/logs/pattern.h"
#include "dump/formats/logs/wordings.h"
#include "dump/model/tags.h"

namespace bfc::internal::logs {
namespace {

using Figure = std::optional<ByteRange>;

constexpr uint64_t kLargestSharedSegment = 20 << 20;

// Programs print 2^64 bytes for a figure that they lack, or that wrapped round.
bool IsReal(const Field& field) {
  return field.value && field.value->high < kLargestSize;
}

Figure FigureOf(const Match& match, std::string_view name) {
  const Field* field = match.Find(name);
  return field != nullptr && IsReal(*field) ? field->value : std::nullopt;
}

Figure ArrayBytes(const Match& match) {
  const Field* shape = match.Find("shape");
  const Figure item = FigureOf(match, "item");
  if (shape == nullptr || !item) return std::nullopt;
  uint64_t bytes = item->low;
  for (const std::string_view text :
       absl::StrSplit(shape->text, ',', absl::SkipWhitespace())) {
    uint64_t extent = 0;
    if (!absl::SimpleAtoi(text, &extent) ||
        __builtin_mul_overflow(bytes, extent, &bytes)) {
      return std::nullopt;
    }
  }
  return ByteRange::Exactly(bytes);
}

// A message may give it rounded, and then exactly.
Figure RequestOf(const Match& match) {
  Figure request;
  const auto narrow = [&request](const Figure& told) {
    if (told && (!request || Overlap(*request, *told))) request = told;
  };
  for (const Field& field : match.fields) {
    if (field.name == "request") narrow(field.value);
    if (field.name == "least_request") {
      narrow(ByteRange{field.value->low, kAnything.high});
    }
  }
  narrow(ArrayBytes(match));
  return request;
}

void ReadLabels(const Match& match, State& state) {
  Circumstances& told = state.circumstances;
  for (const auto& [name, text, value] : match.fields) {
    if (name == "device") state.origin = absl::StrCat("GPU ", text);
    if (name == "variable") told.settings_variable = text;
    if (name == "page" && value->low != 0) state.stated.page_size = value->low;
    if (name == "refused") state.stated.backing_refused = true;
    if (name == "platform") {
      told.platform = text == "amd"     ? Platform::kAmd
                      : text == "intel" ? Platform::kIntel
                                        : Platform::kNvidia;
    }
    if (name == "clue") {
      told.clues.Add(text == "segment"        ? Clue::kRequestIsSegment
                     : text == "malloc_async" ? Clue::kMallocAsync
                                              : Clue::kNoExpandableSegments);
    }
  }
}

void ReadPool(const Match& match, State& state) {
  Figures& stated = state.stated;
  stated.bytes_in_use = FigureOf(match, "in_use");
  stated.free_bytes = FigureOf(match, "idle");
  stated.pool_bytes = FigureOf(match, "pool");
  stated.largest_free_bytes = FigureOf(match, "hole");
  stated.private_free_bytes = FigureOf(match, "graphs");
  if (!stated.bytes_in_use) return;
  ByteRange& in_use = *stated.bytes_in_use;
  if (stated.free_bytes) {
    stated.pool_bytes = in_use + *stated.free_bytes;
  } else if (stated.pool_bytes && stated.pool_bytes->high < in_use.low) {
    state.circumstances.remarks.push_back(absl::StrCat(
        "The message's figures disagree: it has more in use than the ",
        FormatFigure(*stated.pool_bytes), " of its whole pool."));
    stated.pool_bytes.reset();
  } else if (stated.pool_bytes) {
    stated.free_bytes = *stated.pool_bytes - in_use;
  }
  // PyTorch counts the idle blocks of private pools as allocated.
  if (const Figure idle = FigureOf(match, "private");
      idle && idle->low <= in_use.high) {
    stated.private_free_bytes = idle;
    in_use = in_use - *idle;
    if (stated.free_bytes) stated.free_bytes = *stated.free_bytes + *idle;
  }
}

// Only there does the driver move what does not fit to RAM, or give a card's
// size as on its box. A card may be that size by chance, so that counts only
// where nothing else explains a refusal.
bool LooksLikeWindows(const State& state) {
  constexpr uint64_t kGiB = 1 << 30;
  const Figures& stated = state.stated;
  if (!stated.device_bytes || !stated.pool_bytes) return false;
  const ByteRange card = *stated.device_bytes;
  if (stated.pool_bytes->low > card.high) return true;
  return state.circumstances.platform == Platform::kNvidia &&
         state.framework == Framework::kPyTorch && card.high < 49 * kGiB &&
         (card.high + kGiB / 100) % kGiB < kGiB / 50 &&
         stated.device_free_bytes && stated.failed_request_bytes &&
         (*stated.device_free_bytes - *stated.failed_request_bytes).low >
             card.high / 32;
}

void ReadDevice(const Match& match, State& state) {
  Figures& stated = state.stated;
  Figure& card = stated.device_bytes = FigureOf(match, "card");
  Figure& free = stated.device_free_bytes = FigureOf(match, "device_free");
  stated.own_outside_bytes = FigureOf(match, "own_outside");
  stated.outside_bytes = stated.own_outside_bytes;
  Figure used = FigureOf(match, "used");
  if (stated.own_outside_bytes && stated.pool_bytes) {
    used = *stated.own_outside_bytes + *stated.pool_bytes;
  }
  if (used && free) card = *used + *free;
  if (used && card && !free) free = *card - *used;
  if (card && free && free->low > card->high) {
    // Either may be the wrong one.
    state.circumstances.meaning = absl::StrCat(
        "The message's figures disagree, so they cannot tell the cause: it "
        "says that ",
        FormatFigure(*free), " is free on a device of ", FormatFigure(*card),
        ". ROCm does this on processors that share their memory with the GPU.");
    AddTags("misread_device", state.circumstances);
    free.reset();
    card.reset();
  }
  if (match.Find("own") == nullptr && match.Find("process") == nullptr &&
      LooksLikeWindows(state)) {
    state.circumstances.clues.Add(Clue::kWindows);
  }

  // A fraction of 1 is printed as a cap too.
  if (const Figure cap = FigureOf(match, "cap");
      cap && (!card || cap->high < card->low)) {
    stated.cap_bytes = cap;
  }
  stated.limit_bytes = stated.cap_bytes ? stated.cap_bytes : card;
  if (const Figure limit = FigureOf(match, "limit")) {
    stated.limit_bytes = limit;
    // Only a user sets a limit well below what the device can give.
    if (free && stated.pool_bytes &&
        limit->high < (*free + *stated.pool_bytes).low / 50 * 49) {
      stated.cap_bytes = limit;
    }
  }
  if (const Figure half = FigureOf(match, "half_limit")) {
    stated.limit_bytes = ByteRange{0, 2 * half->high};
  }
  if (stated.bytes_in_use && stated.failed_request_bytes && !free &&
      !stated.limit_bytes) {
    stated.room_bytes = kAnything;
  }
  // The part that is missing may have named a cap.
  if (match.cut && card && !stated.cap_bytes && !stated.pool_bytes) {
    stated.limit_bytes = ByteRange{0, card->high};
  }
}

ByteRange SumOf(const std::vector<OtherProcess>& processes) {
  ByteRange sum;
  for (const OtherProcess& process : processes) sum = sum + process.bytes;
  return sum;
}

// In a container PyTorch does not know its own id, and lists itself with the
// others. It is the one just above its pool, unless there is room for all.
Figure TakeOwnEntry(const Figures& stated, std::vector<OtherProcess>& listed) {
  if (!stated.pool_bytes) return std::nullopt;
  const ByteRange pool = *stated.pool_bytes;
  if (stated.device_bytes && stated.device_free_bytes &&
      (SumOf(listed) + pool + *stated.device_free_bytes).low <=
          stated.device_bytes->high) {
    return std::nullopt;
  }
  const auto own =
      std::ranges::min_element(listed, {}, [pool](const OtherProcess& process) {
        const uint64_t bytes = process.bytes.high;
        return std::pair(bytes < pool.low, bytes < pool.low ? ~bytes : bytes);
      });
  if (own == listed.end()) return std::nullopt;
  const ByteRange bytes = own->bytes;
  listed.erase(own);
  return bytes;
}

void ReadProcesses(const Match& match, State& state) {
  Figures& stated = state.stated;
  Circumstances& told = state.circumstances;
  uint64_t id = 0;
  for (const Field& field : match.fields) {
    if (field.name == "pid") id = field.value->low;
    if (field.name != "process" && field.name != "own") continue;
    if (!IsReal(field)) {
      told.clues.Add(Clue::kWindows);  // WSL's driver does not know.
    } else if (field.name == "process" && field.value->high != 0) {
      told.other_processes.push_back({id, *field.value});
    }
  }
  Figure own = FigureOf(match, "own");
  // In a container the driver's list may lack this process.
  if (!own || own->high == 0) {
    own = TakeOwnEntry(stated, told.other_processes);
  }

  const Figure pool = stated.pool_bytes;
  if (own && pool && own->high < pool->low) {
    told.remarks.push_back(absl::StrCat(
        "PyTorch counts ", FormatFigure(*pool),
        " in its pool, but the driver only ", FormatFigure(*own),
        " in the whole process. Part of the pool is not on the device, as in "
        "vLLM's sleep mode."));
  } else if (own && pool) {
    stated.own_outside_bytes = *own - *pool;
  } else if (own) {
    stated.pool_bytes = ByteRange{0, own->high};
  }

  if (stated.outside_bytes || !stated.pool_bytes || !stated.device_bytes ||
      !stated.device_free_bytes) {
    return;
  }
  ByteRange outside =
      *stated.device_bytes - (*stated.device_free_bytes + *stated.pool_bytes);
  if (const ByteRange listed = SumOf(told.other_processes);
      listed.low > outside.high) {
    outside = listed;
  }
  stated.outside_bytes = outside;
}

// Empty if `text` quotes a field that the message lacks. Stops before a "|" or
// "}" that is not its own.
std::optional<std::string> Fill(std::string_view& text, const Match& match) {
  std::string filled;
  bool whole = true;
  while (!text.empty() && text.front() != '|' && text.front() != '}') {
    if (text.front() == '{') {
      std::optional<std::string> chosen;
      while (text.front() != '}') {
        text.remove_prefix(1);
        std::optional<std::string> choice = Fill(text, match);
        if (!chosen) chosen = std::move(choice);
      }
      whole &= chosen.has_value();
      filled += chosen.value_or("");
    } else if (text.front() == '<') {
      const std::string_view quote = text.substr(1, text.find('>') - 1);
      const size_t space = quote.find(' ');
      const Field* field = match.Find(quote.substr(0, space));
      if (field == nullptr) {
        whole = false;
      } else if (space == std::string_view::npos && !field->text.empty()) {
        filled += field->text;
      } else if (field->value && !quote.ends_with('?')) {
        filled += FormatFigure(*field->value);
      }
      text.remove_prefix(quote.size() + 1);
    } else {
      filled += text.front();
    }
    text.remove_prefix(1);
  }
  return whole ? std::optional(filled) : std::nullopt;
}

void ReadWords(const Wording& wording, Match match, State& state) {
  const Figures& stated = state.stated;
  if (const Figure request = RequestOf(match)) {
    match.fields.push_back({"request", "", request});
  }
  if (stated.device_free_bytes && stated.device_bytes) {
    const double fraction = static_cast<double>(stated.device_free_bytes->low) /
                            static_cast<double>(stated.device_bytes->high + 1);
    match.fields.push_back(
        {"free_fraction",
         absl::StrFormat("%.2f", std::max(0.0, fraction - 0.005))});
  }
  const auto fill = [&match](std::string_view text) {
    return Fill(text, match).value_or("");
  };
  state.circumstances.meaning += fill(wording.meaning);
  AddTags(fill(wording.tags), state.circumstances);
}

}  // namespace

State StateOf(const Wording& wording, Match match) {
  State state = {.framework = wording.framework};
  state.circumstances.platform = wording.platform;
  state.circumstances.library = wording.library;
  state.circumstances.function_bytes = FigureOf(match, "function");
  if (match.Find("no_request") == nullptr && wording.role != Role::kWarning) {
    state.stated.failed_request_bytes =
        RequestOf(match).value_or(ByteRange{1, kAnything.high});
  }
  ReadLabels(match, state);
  ReadPool(match, state);
  ReadDevice(match, state);
  ReadProcesses(match, state);
  ReadWords(wording, std::move(match), state);
  if (state.circumstances.clues.Has(Clue::kRequestIsSegment) &&
      state.stated.failed_request_bytes->low <= kLargestSharedSegment) {
    state.circumstances.remarks.emplace_back(
        "PyTorch names the segment that it asked the driver for. The tensor "
        "itself may be much smaller.");
  }
  return state;
}

void AddBuffers(const Match& table, Circumstances& told) {
  told.function_bytes = FigureOf(table, "function");
  std::vector<ListedBuffers>& buffers = told.listed_buffers;
  for (const auto& [name, text, value] : table.fields) {
    if (name == "buffer") buffers.push_back({.size = *value});
    if (name == "op") buffers.back().op_name = text;
    if (name == "shape") buffers.back().shape = text + "]";
    if (name == "line") absl::StrAppend(&buffers.back().line, ":", text);
    if (name == "file") {
      buffers.back().line = text.substr(text.find_last_of("/\\") + 1);
    }
  }
}

}  // namespace bfc::internal::logs
