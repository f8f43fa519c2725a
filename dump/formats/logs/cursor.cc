#include "dump/formats/logs/cursor.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "allocator/state/figures.h"
#include "dump/formats/logs/passage.h"

namespace bfc::internal::logs {
namespace {

constexpr size_t kLongestNumber = 24;
constexpr size_t kLongestName = 1024;

bool IsNameCharacter(char c) {
  return absl::ascii_isalnum(c) ||
         std::string_view("_/.-:").find(c) != std::string_view::npos;
}

uint64_t Capped(double bytes) {
  return static_cast<uint64_t>(
      std::clamp(bytes, 0.0, static_cast<double>(kLargestSize)));
}

}  // namespace

std::string_view Cursor::Ahead(size_t size) const {
  return passage_.text().substr(at_, size);
}

std::string_view Cursor::Behind(size_t size) const {
  size = std::min(size, at_);
  return passage_.text().substr(at_ - size, size);
}

bool Cursor::Read(std::string_view text) {
  const std::string_view all = passage_.text();
  for (const char c : text) {
    if (c == ' ') continue;
    if (at_ == all.size() || all[at_] != c) return false;
    ++at_;
  }
  return true;
}

bool Cursor::Read(uint64_t* value) {
  const std::string_view ahead = Ahead(kLongestNumber);
  size_t size = 0;
  while (size < ahead.size() && absl::ascii_isdigit(ahead[size]) &&
         (size == 0 || !passage_.SpaceAt(at_ + size))) {
    ++size;
  }
  at_ += size;
  return absl::SimpleAtoi(ahead.substr(0, size), value);
}

bool Cursor::Read(Hex hex) {
  const std::string_view ahead = Ahead(kLongestNumber);
  const size_t size = std::min(
      ahead.size(), ahead.find_first_not_of("0123456789abcdefABCDEFx"));
  at_ += size;
  return absl::SimpleHexAtoi(ahead.substr(0, size), hex.value);
}

bool Cursor::Read(ByteRange* size) {
  const size_t start = at_;
  uint64_t whole = 0;
  uint64_t fraction = 0;
  if (!Read(&whole)) return false;
  if (Match("bytes") || Match("B")) {
    // The next line may begin with "Bin".
    if (!passage_.GapAt(at_) && absl::ascii_isalpha(Ahead(1).front())) {
      return false;
    }
    *size = ByteRange::Exactly(std::min(whole, kLargestSize));
    return true;
  }
  const size_t point = at_;
  double value = 0;
  if (!Match(".", &fraction) ||
      !absl::SimpleAtod(Behind(at_ - start), &value)) {
    return false;
  }
  const double half = std::pow(0.1, static_cast<double>(at_ - point - 1)) / 2;
  double unit = 1;
  for (const char* name : {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}) {
    // TensorFlow drops what is below the next smaller unit, and then rounds.
    const double dropped = unit - 1;
    unit *= 1024;
    if (!Match(name)) continue;
    *size = {Capped(std::floor((value - half) * unit)),
             Capped(std::ceil((value + half) * unit) + dropped)};
    return true;
  }
  return false;
}

size_t Cursor::EndOfDigits(size_t at) const {
  const std::string_view all = passage_.text();
  const size_t start = at;
  while (at < all.size() && at - start < kLongestNumber &&
         absl::ascii_isdigit(all[at]) && (at == start || !passage_.GapAt(at))) {
    ++at;
  }
  return at;
}

bool Cursor::EndsRecord(size_t at) const {
  if (passage_.BreakAt(at)) return true;
  const std::string_view rest = passage_.text().substr(at);
  return std::string_view("\"'`\\").find(rest.front()) != std::string::npos;
}

bool Cursor::Read(Last last) {
  // Digits that start a line belong to the number only if nothing follows them:
  // otherwise they are the next line's date or rank.
  const size_t start = at_;
  do {
    const size_t end = EndOfDigits(at_);
    // An escaped tab follows a line's number, where a cut left JSON undecoded.
    const bool is_followed =
        !EndsRecord(end) || (!passage_.BreakAt(end) &&
                             passage_.text().substr(end).starts_with("\\t"));
    if (end == at_ || (passage_.BreakAt(at_) && is_followed)) break;
    // Where the line is cut, what followed them is unknown.
    if (at_ > start && passage_.CutAt(end)) return false;
    at_ = end;
  } while (passage_.BreakAt(at_) && at_ - start < kLongestNumber);
  if (!absl::SimpleAtoi(Behind(at_ - start), last.value)) return false;
  // Before an ellipsis or the end of the file, digits may be missing; few such
  // numbers are still whole chunks.
  const bool sure = EndsRecord(at_) ? !passage_.CutAt(at_) : Ahead(1) == "|";
  return sure || *last.value % 256 == 0;
}

std::optional<std::string> Cursor::Until(std::string_view stop,
                                         size_t longest) {
  const size_t size = Ahead(longest + stop.size()).find(stop);
  if (size == std::string_view::npos) return std::nullopt;
  std::string text = passage_.Spelled(at_, at_ + size);
  at_ += size + stop.size();
  return text;
}

// At a line break: whether the next line is the rest of a wrapped name.
bool Cursor::NameGoesOn() const {
  const std::string_view ahead = Ahead(kLongestName);
  size_t size = 0;
  do {
    if (size == ahead.size() || !IsNameCharacter(ahead[size])) return false;
  } while (!passage_.GapAt(at_ + ++size));
  if (!passage_.BreakAt(at_ + size)) return false;
  const size_t next = passage_.PieceAt(at_);
  const size_t width = passage_.pieces()[next - 1].line->raw_width + 2;
  const size_t before = next > 1 ? passage_.pieces()[next - 2].line->width : 0;
  return width >= std::max(before, passage_.pieces()[next].line->width);
}

std::string Cursor::LastName() {
  const size_t start = at_;
  while (at_ - start < kLongestName && at_ < passage_.text().size()) {
    if (passage_.BreakAt(at_) ? !NameGoesOn()
                              : at_ > start && passage_.GapAt(at_)) {
      break;
    }
    if (!passage_.BreakAt(at_) && EndsRecord(at_)) break;
    ++at_;
  }
  return std::string(Behind(at_ - start));
}

}  // namespace bfc::internal::logs
