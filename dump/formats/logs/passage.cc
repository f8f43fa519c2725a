#include "dump/formats/logs/passage.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "dump/formats/logs/plain_lines.h"

namespace bfc::internal::logs {
namespace {

constexpr size_t kLongestPrefix = 1024;
// Editors strip the spaces that wrapping leaves at the end of a line.
constexpr size_t kStrippedSpaces = 2;
constexpr size_t kExpandedTab = 8;

}  // namespace

void Passage::Append(const Line& line, size_t margin) {
  const std::string_view text = std::string_view(line.text).substr(margin);
  if (margin > 0)
    latest_margin_ = std::string_view(line.text).substr(0, margin);
  if (text.find_first_not_of(' ') == std::string_view::npos) return;
  pieces_.push_back({&line, margin, text_.size(), latest_margin_});
  for (const char c : text) {
    if (c == ' ') {
      gaps_.back() |= kSpace;
    } else {
      text_ += c;
      gaps_.push_back(0);
    }
  }
  gaps_.back() |= line.cut ? kBreak | kCut : kBreak;
}

size_t Passage::PieceAt(size_t at) const {
  return std::ranges::upper_bound(pieces_, at, {}, &Piece::begin) -
         pieces_.begin() - 1;
}

std::string_view Passage::MarginAt(size_t at) const {
  return pieces_[PieceAt(at)].latest_margin;
}

std::string Passage::Spelled(size_t begin, size_t end) const {
  std::string spelled;
  for (size_t at = begin; at < end; ++at) {
    if (at > begin && SpaceAt(at)) spelled += ' ';
    spelled += text_[at];
  }
  return spelled;
}

Wrapping::Wrapping(const Passage& passage, const std::vector<size_t>& crossed)
    : passage_(passage),
      is_wrapped_(!crossed.empty()),
      visible_(Measure(crossed, &Line::width)),
      raw_(Measure(crossed, &Line::raw_width)) {}

Wrapping::Widths Wrapping::Measure(const std::vector<size_t>& crossed,
                                   size_t Line::* width) const {
  if (crossed.empty()) {
    size_t widest = 0;
    for (const Passage::Piece& piece : passage_.pieces()) {
      widest = std::max(widest, piece.line->*width);
    }
    return {widest, widest, widest};
  }
  std::vector<size_t> widths;
  widths.reserve(crossed.size());
  for (const size_t piece : crossed) {
    widths.push_back(passage_.pieces()[piece].line->*width);
  }
  std::ranges::sort(widths);
  // Lines whose tabs were expanded afterwards are wider than the rest.
  const size_t median = widths[widths.size() / 2];
  return {*std::ranges::lower_bound(widths,
                                    median - std::min(median, kExpandedTab)),
          widths[widths.size() / 10], widths.back()};
}

bool Wrapping::Widths::IsRagged() const { return low + kStrippedSpaces < most; }

bool Wrapping::Widths::Fills(size_t width, size_t next_word) const {
  return next_word > 0
             ? width + next_word + kStrippedSpaces >= usual
             : width + kStrippedSpaces >= usual && width <= most + kExpandedTab;
}

bool Wrapping::Continues(size_t piece, bool by_words) const {
  const size_t next = passage_.pieces()[piece + 1].begin;
  size_t word = by_words ? 1 : 0;
  while (by_words && !passage_.GapAt(next + word)) ++word;
  const Line& line = *passage_.pieces()[piece].line;
  return visible_.Fills(line.width, word) || raw_.Fills(line.raw_width, word);
}

std::string Wrapping::PrefixOf(size_t at, size_t earliest,
                               bool by_words) const {
  const std::vector<Passage::Piece>& pieces = passage_.pieces();
  earliest = std::max(earliest, at - std::min(at, kLongestPrefix));
  size_t first = passage_.PieceAt(at);
  while (first > 0 && pieces[first - 1].begin >= earliest &&
         Continues(first - 1, by_words)) {
    --first;
  }
  return passage_.Spelled(std::max(pieces[first].begin, earliest), at);
}

}  // namespace bfc::internal::logs
