#include "cli/text.h"

#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstddef>
#include <cstdint>
#include <cwchar>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"

namespace bfc::cli {
namespace {

constexpr size_t kLineWidth = 100;
constexpr size_t kScreenLines = 30;
constexpr std::string_view kFooter = "\n`--full` shows the rest.\n";

// One character as it is shown.
struct Glyph {
  std::string text;
  size_t width = 0;
};

bool ReordersText(wchar_t character) {
  return (character >= 0x202a && character <= 0x202e) ||
         (character >= 0x2066 && character <= 0x2069);
}

std::vector<Glyph> Glyphs(std::string_view text) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t outer = uselocale(utf8);
  std::vector<Glyph> glyphs;
  while (!text.empty()) {
    wchar_t character = 0;
    std::mbstate_t state{};
    size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
    if (length == 0 || length > text.size() || wcwidth(character) < 0 ||
        ReordersText(character)) {
      length = 1;
      glyphs.push_back(
          {absl::StrFormat("\\x%02x", static_cast<unsigned char>(text[0])), 4});
    } else {
      glyphs.push_back({std::string(text.substr(0, length)),
                        static_cast<size_t>(wcwidth(character))});
    }
    text.remove_prefix(length);
  }
  uselocale(outer);
  return glyphs;
}

size_t Width(std::string_view text) {
  size_t width = 0;
  for (const Glyph& glyph : Glyphs(text)) width += glyph.width;
  return width;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  for (const Glyph& glyph : Glyphs(text)) printable += glyph.text;
  return printable;
}

std::string Shortened(std::string_view text, size_t width) {
  // What goes to a pipe or a file may be searched, and has no margin.
  static const bool on_terminal = isatty(STDOUT_FILENO) != 0;
  return on_terminal ? CutToWidth(text, width) : Printable(text);
}

std::string CutToWidth(std::string_view text, size_t width, size_t head) {
  if (Width(text) <= width) return Printable(text);
  const std::vector<Glyph> glyphs = Glyphs(text);
  // A name's end usually says more than its start.
  std::string start;
  if (head == 0) head = width / 3;
  std::string tail;
  size_t used = 3;
  for (auto glyph = glyphs.begin(); used + glyph->width <= head; ++glyph) {
    start += glyph->text;
    used += glyph->width;
  }
  for (auto glyph = glyphs.rbegin(); used + glyph->width <= width; ++glyph) {
    tail.insert(0, glyph->text);
    used += glyph->width;
  }
  return absl::StrCat(start, "...", tail);
}

std::string Paragraph(std::string_view text, std::string_view lead) {
  std::vector<std::string> words;
  for (const std::string_view word :
       absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    // A size stays on one line with its unit.
    if (!words.empty() && absl::ascii_isdigit(words.back().back()) &&
        (word == "B" || word.substr(1).starts_with("iB"))) {
      absl::StrAppend(&words.back(), " ", Printable(word));
    } else {
      words.push_back(Printable(word));
    }
  }
  std::string paragraph(lead);
  size_t column = lead.size();
  for (const std::string& word : words) {
    const size_t width = Width(word);
    if (column > lead.size() && column + 1 + width > kLineWidth) {
      absl::StrAppend(&paragraph, "\n", std::string(lead.size(), ' '));
      column = lead.size();
    } else if (column > lead.size()) {
      paragraph += ' ';
      ++column;
    }
    paragraph += word;
    column += width;
  }
  return paragraph + "\n";
}

std::string Bullets(std::string_view title,
                    const std::vector<std::string>& items) {
  if (items.empty()) return "";
  std::string text = absl::StrCat("\n", title, "\n");
  for (const std::string& item : items) text += Paragraph(item, "  - ");
  return text;
}

bool Screen::AddIfRoom(std::string_view section) {
  const size_t needed =
      std::ranges::count(section, '\n') + std::ranges::count(kFooter, '\n');
  if (!full_ && lines_ + needed > kScreenLines) return false;
  Add(section);
  return true;
}

void Screen::Add(std::string_view section) {
  if (full_ || section.empty()) return AddWhole(section);
  section.remove_suffix(1);
  for (const std::string_view line : absl::StrSplit(section, '\n')) {
    // A table's figures come first in its rows.
    absl::StrAppend(&text_, CutToWidth(line, kLineWidth, kLineWidth / 2), "\n");
    ++lines_;
  }
}

std::string Screen::Render() const {
  return absl::StrCat(text_, full_ ? "" : kFooter);
}

void Warn(std::string_view message) {
  std::string_view lead = "bfc: ";
  for (const std::string_view line : absl::StrSplit(message, '\n')) {
    std::cerr << std::exchange(lead, "     ") << Printable(line) << '\n';
  }
}

void Table::AddRow(std::vector<std::string> cells) {
  cells.resize(alignment_.size());
  for (std::string& cell : cells) cell = Printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::Render() const {
  std::vector<size_t> widths(alignment_.size());
  for (const std::vector<std::string>& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], Width(row[i]));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string gap(widths[i] - Width(row[i]), ' ');
      absl::StrAppend(&line, "  ",
                      alignment_[i] == 'r' ? gap + row[i] : row[i] + gap);
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

}  // namespace bfc::cli
