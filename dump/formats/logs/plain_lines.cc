#include "dump/formats/logs/plain_lines.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "nlohmann/json.hpp"

namespace bfc::internal::logs {
namespace {

// Longer lines are wrapped, which bounds the work on any one of them.
constexpr size_t kLongestLine = 16 << 10;

// What rsyslog, web pages and editors put for white space and control codes.
constexpr auto kStandIns =
    std::to_array<std::pair<std::string_view, std::string_view>>({
        {"#011", "\t"},
        {"#012", "\n"},
        {"#015", "\r"},
        {"#033", "\x1b"},
        {"&nbsp;", " "},
        {"&#160;", " "},
        {"\u00A0", " "},
        {"\u2002", " "},
        {"\u2003", " "},
        {"\u2007", " "},
        {"\u2009", " "},
        {"\u202F", " "},
        {"\u3000", " "},
        {"\u258E", ""},  // A terminal's quote mark.
        {"\u200B", ""},
        {"\uFEFF", ""},
    });

struct JsonValue {
  std::string_view key;  // Empty in an array.
  std::string_view escaped;
};

// The string values on a line of JSON, or nothing for any other line. A JSON
// parser would not do: the file is often cut, or is one object per line.
std::optional<std::vector<JsonValue>> JsonValuesOf(std::string_view line) {
  std::vector<JsonValue> values;
  std::string_view key;
  while (true) {
    line.remove_prefix(std::min(
        line.size(), line.find_first_not_of(" \t\r{}[],+-.0123456789e")));
    if (line.empty()) return values;
    if (absl::ConsumePrefix(&line, "null") ||
        absl::ConsumePrefix(&line, "true") ||
        absl::ConsumePrefix(&line, "false")) {
      continue;
    }
    if (!absl::ConsumePrefix(&line, "\"")) return std::nullopt;
    size_t end = 0;
    while (end < line.size() && line[end] != '"') {
      end += line[end] == '\\' ? 2 : 1;
    }
    const std::string_view text = line.substr(0, end);
    line = absl::StripLeadingAsciiWhitespace(
        line.substr(std::min(end + 1, line.size())));
    if (absl::ConsumePrefix(&line, ":")) {
      key = text;
      values.push_back({key, ""});
    } else {
      values.push_back({std::exchange(key, ""), text});
    }
  }
}

// A string that is cut within an escape, or is no UTF-8, stays as it is.
std::string Unescape(std::string_view escaped) {
  absl::ConsumeSuffix(&escaped, "\r");
  const nlohmann::json text =
      nlohmann::json::parse(absl::StrCat("\"", escaped, "\""), nullptr,
                            /*allow_exceptions=*/false);
  return text.is_string() ? text.get<std::string>() : std::string(escaped);
}

}  // namespace

void PlainLines::Add(std::string_view raw, bool terminated, Sink sink) {
  if (!AddJsonStrings(raw, terminated, sink))
    AddText(raw, terminated, /*echo=*/false, sink);
}

bool PlainLines::AddJsonStrings(std::string_view raw, bool terminated,
                                Sink sink) {
  raw.remove_prefix(std::min(raw.size(), raw.find_first_not_of("> ")));
  const std::optional<std::vector<JsonValue>> values = JsonValuesOf(raw);
  if (!values || values->empty()) return false;
  // A wrapped line can begin with a quote mark too.
  in_json_ |= !values->front().key.empty() || absl::StrContains(raw, "\\n\"");
  if (!in_json_) return false;
  for (const auto& [key, escaped] : *values) {
    const bool is_metadata = !key.empty() && !absl::StrContains(escaped, ' ') &&
                             !absl::StrContains(escaped, "\\n");
    if (is_metadata) continue;
    const bool is_closed = escaped.end() != raw.end();
    AddText(Unescape(escaped), terminated || is_closed, key == "evalue", sink);
  }
  return true;
}

void PlainLines::AddText(std::string_view text, bool terminated, bool echo,
                         Sink sink) {
  std::string restored;
  const auto may_stand_in = [](char c) {
    return c == '#' || c == '&' || !absl::ascii_isascii(c);
  };
  if (std::ranges::any_of(text, may_stand_in)) {
    text = restored = absl::StrReplaceAll(text, kStandIns);
  }
  while (!text.empty()) {
    const size_t size = text.size();
    DropLineNumber(text);
    const size_t dropped = size - text.size();
    Line line{.echo = echo};
    line.text.reserve(std::min<size_t>(text.size(), 160));
    size_t at = 0;
    for (; at < std::min(text.size(), kLongestLine); ++at) {
      const char c = text[at];
      if (c == '\n' || c == '\r') break;
      if (IsVisible(c)) line.text += c == '\t' ? ' ' : c;
    }
    line.width = dropped + line.text.size();
    line.raw_width = dropped + at;
    line.cut = !terminated && at == text.size();
    text.remove_prefix(std::min(text.size(), at + (at < kLongestLine)));

    const size_t start = line.text.find_first_not_of("> ");
    if (start == std::string::npos) continue;
    // One space stays: it may be all that parts this piece from the last.
    line.text.erase(0, start - (start > 0 && line.text[start - 1] == ' '));
    sink(std::move(line));
  }
}

// A line's number, as `cat -n` and editors put it, could pass for the end of a
// wrapped figure. A tab marks it, or else that it counts on from the last.
void PlainLines::DropLineNumber(std::string_view& line) {
  const std::string_view head = line.substr(0, 32);
  size_t first = head.find_first_not_of("> ");
  // Kaggle puts the seconds since the start before it.
  const size_t unit = head.find_first_not_of("0123456789.", first);
  if (unit != first && unit < head.size() &&
      head.substr(unit).starts_with("s\t")) {
    first = unit + 2;
  }
  const size_t after = head.find_first_not_of("0123456789", first);
  int64_t number = 0;
  if (after == std::string_view::npos ||
      !absl::SimpleAtoi(line.substr(first, after - first), &number)) {
    return;
  }
  const std::string_view rest = line.substr(after);
  if (!rest.starts_with('\t') && !rest.starts_with("  ")) return;
  const int64_t step = number - std::exchange(line_number_, number);
  if (rest.starts_with('\t') || step == 1 || step == -1) line = rest;
}

bool PlainLines::IsVisible(char c) {
  const Escape before = std::exchange(escape_, Escape::kNone);
  if (c == '\x1b') {
    escape_ = Escape::kStarted;
  } else if (before == Escape::kStarted) {
    if (c == '[' || c == '(') escape_ = Escape::kParameters;
  } else if (before == Escape::kParameters) {
    if (c >= ' ' && c < '@') escape_ = Escape::kParameters;
  } else {
    return c == '\t' || !absl::ascii_iscntrl(c);
  }
  return false;
}

}  // namespace bfc::internal::logs
