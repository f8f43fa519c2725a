#include "dump/formats/logs/layout.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "dump/formats/logs/passage.h"
#include "dump/formats/logs/plain_lines.h"
#include "dump/formats/logs/prefix.h"

namespace bfc::internal::logs {
namespace {

constexpr size_t kLongestMargin = 48;  // In words and punctuation marks.
constexpr size_t kMarginsTried = 3;

// Takes up to `tokens` words and marks off `text`, and returns their form.
std::string TakeForm(std::string_view& text, size_t tokens) {
  std::string form;
  while (form.size() < tokens) {
    text = absl::StripLeadingAsciiWhitespace(text);
    if (text.empty()) break;
    const size_t word =
        std::ranges::find_if_not(text, absl::ascii_isalnum) - text.begin();
    form += word > 0 ? 'a' : text.front();
    text.remove_prefix(std::max<size_t>(word, 1));
  }
  return form;
}

// A margin does not end inside a number, such as the 95 of "95.4s".
bool TakeMargin(std::string_view& text, std::string_view margin) {
  return TakeForm(text, margin.size()) == margin &&
         (!margin.ends_with('a') || text.empty() || text.front() == ' ');
}

// What neighbouring lines most often begin with. Their texts may happen to
// begin alike as well, so slightly shorter margins are tried too.
std::set<std::string> PossibleMargins(std::span<const Line> lines) {
  std::map<std::string, size_t> counts;
  std::string previous;
  for (const Line& line : lines) {
    std::string_view text = line.text;
    std::string form = TakeForm(text, kLongestMargin);
    ++counts[std::string(form.begin(),
                         std::ranges::mismatch(form, previous).in1)];
    previous = std::move(form);
  }
  counts.erase("");
  std::set<std::string> margins = {""};
  for (size_t i = 0; i < kMarginsTried && !counts.empty(); ++i) {
    const auto commonest = std::ranges::max_element(
        counts, {}, [](const auto& entry) { return entry.second; });
    const std::string& form = commonest->first;
    for (size_t less = 0; less < std::min<size_t>(3, form.size()); ++less) {
      margins.insert(form.substr(0, form.size() - less));
    }
    counts.erase(commonest);
  }
  return margins;
}

}  // namespace

bool LookWrapped(std::span<const Line> lines) {
  std::vector<size_t> widths;
  widths.reserve(lines.size());
  for (const Line& line : lines) widths.push_back(line.raw_width);
  std::ranges::sort(widths);
  // A few lines of prose may be wider, and counters in a margin grow.
  return !widths.empty() &&
         widths[widths.size() * 7 / 10] + 4 >= widths[widths.size() * 19 / 20];
}

std::vector<Layout> PossibleLayouts(std::span<const Line> lines) {
  const std::set<std::string> margins = PossibleMargins(lines);
  std::vector<Layout> layouts;
  for (const bool reversed : {false, true}) {
    for (const std::string& margin : margins) {
      layouts.push_back({margin, false, reversed});
      if (!margin.empty()) layouts.push_back({margin, true, reversed});
    }
  }
  return layouts;
}

bool EndsLikeAPrefix(const Passage& passage) {
  return std::ranges::all_of(passage.pieces(), [](const Passage::Piece& piece) {
    const std::string process =
        ParsePrefix(piece.line->text.substr(0, piece.margin)).process;
    return process.empty() || !absl::ascii_isalnum(process.back());
  });
}

Passage Arrange(std::span<const Line> lines, const Layout& layout) {
  std::map<std::string, std::vector<Passage::Piece>> groups;
  for (size_t i = 0; i < lines.size(); ++i) {
    const Line& line = lines[layout.reversed ? lines.size() - 1 - i : i];
    std::string_view rest = line.text;
    const bool fits = TakeMargin(rest, layout.margin);
    const size_t margin = fits ? line.text.size() - rest.size() : 0;
    groups[layout.by_process ? ParsePrefix(line.text.substr(0, margin)).process
                             : ""]
        .push_back({&line, margin});
  }
  Passage passage;
  for (const auto& [process, pieces] : groups) {
    for (const Passage::Piece& piece : pieces) {
      passage.Append(*piece.line, piece.margin);
    }
  }
  return passage;
}

}  // namespace bfc::internal::logs
