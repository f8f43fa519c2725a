#include "dump/formats/parts/csv_cell.h"

#include <algorithm>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace bfc {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// Leading apostrophes are skipped so that escaping can be undone exactly.
bool LooksLikeFormula(std::string_view text) {
  const size_t first = text.find_first_not_of("' ");
  return first != kNowhere && absl::StrContains("=+-@\t\r", text[first]);
}

bool AllDigits(std::string_view text) {
  return std::ranges::all_of(text, absl::ascii_isdigit);
}

bool AllZeros(std::string_view text) {
  return text.find_first_not_of('0') == kNowhere;
}

absl::Status NotWhole() {
  return absl::InvalidArgumentError("is not a whole number");
}

absl::Status LostDigits() {
  return absl::InvalidArgumentError(
      "has lost digits to scientific notation; format the column as a plain "
      "number and save it again from the original");
}

// Whether `text` is like "1,234,567", with `mark` for the commas.
bool IsGrouped(std::string_view text, char mark) {
  if (text.size() < 5 || text.size() % 4 == 0 || text[0] == '0') return false;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool at_mark = (text.size() - i) % 4 == 0;
    if (at_mark ? text[i] != mark : !absl::ascii_isdigit(text[i])) return false;
  }
  return true;
}

// The digits of a number with one of `decimal_marks`, grouped or not.
absl::StatusOr<std::string> PlainDigits(std::string_view text,
                                        std::string_view decimal_marks) {
  const size_t mark = text.find_last_of(".,");
  if (mark != kNowhere) {
    const bool grouping = IsGrouped(text, text[mark]);
    const bool decimal = absl::StrContains(decimal_marks, text[mark]) &&
                         text.find(text[mark]) == mark;
    const bool zeros = AllZeros(text.substr(mark + 1));
    if (decimal && zeros && grouping && decimal_marks.size() > 1) {
      return absl::InvalidArgumentError(absl::StrCat(
          "could mean ", text.substr(0, mark), " or ", text.substr(0, mark),
          "000; save it without thousands separators or decimals"));
    }
    if (decimal && zeros) {
      text = text.substr(0, mark);
    } else if (!grouping || (decimal && decimal_marks.size() == 1)) {
      return NotWhole();
    }
  }
  std::string digits(text);
  for (const char group_mark : {',', '.', ' ', '\'', '_'}) {
    if (IsGrouped(text, group_mark)) std::erase(digits, group_mark);
  }
  return digits;
}

// The digits of "4.096e+03", if it spells out every one.
absl::StatusOr<std::string> ScientificDigits(std::string_view mantissa,
                                             std::string_view exponent) {
  const size_t mark = std::min(mantissa.find_first_of(".,"), mantissa.size());
  const std::string_view whole = mantissa.substr(0, mark);
  const std::string_view fraction =
      mantissa.substr(std::min(mark + 1, mantissa.size()));
  uint32_t shift = 0;
  if (whole.empty() || !AllDigits(whole) || !AllDigits(fraction) ||
      !absl::SimpleAtoi(exponent, &shift)) {
    return NotWhole();
  }
  if (shift > fraction.size()) return LostDigits();
  if (!AllZeros(fraction.substr(shift))) return NotWhole();
  return absl::StrCat(whole, fraction.substr(0, shift));
}

}  // namespace

void AppendCell(std::string& row, std::string_view text) {
  // Semicolons and tabs too, since some spreadsheets split at them.
  const bool quoted = text.find_first_of(",;\t\"\r\n") != kNowhere ||
                      text.starts_with(' ') || text.ends_with(' ');
  if (quoted) row += '"';
  if (LooksLikeFormula(text)) row += '\'';
  for (const char c : text) row.append(c == '"' ? 2 : 1, c);
  if (quoted) row += '"';
}

std::string_view CellText(std::string_view cell) {
  return LooksLikeFormula(cell) ? absl::StripPrefix(cell, "'") : cell;
}

bool IsMissing(std::string_view cell) {
  for (const std::string_view missing :
       {"", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-"}) {
    if (absl::EqualsIgnoreCase(cell, missing)) return true;
  }
  return false;
}

absl::StatusOr<int64_t> ParseWholeNumber(std::string_view cell,
                                         char delimiter) {
  int64_t value = 0;
  if (absl::SimpleAtoi(cell, &value)) return value;

  // Spreadsheets group digits with no-break spaces of two widths.
  const std::string spaced =
      absl::StrReplaceAll(cell, {{"\u00a0", " "}, {"\u202f", " "}});
  std::string_view text = absl::StripAsciiWhitespace(spaced);
  const bool negative = absl::ConsumePrefix(&text, "-");
  const size_t e = text.find_first_of("eE");
  const absl::StatusOr<std::string> digits =
      e == kNowhere ? PlainDigits(text, delimiter == ',' ? "." : ".,")
                    : ScientificDigits(text.substr(0, e), text.substr(e + 1));
  if (!digits.ok()) return digits.status();
  if (digits->empty() || !AllDigits(*digits)) return NotWhole();
  if (!absl::SimpleAtoi(*digits, &value)) {
    return absl::InvalidArgumentError("is too large: it overflows 63 bits");
  }
  return negative ? -value : value;
}

absl::StatusOr<std::string_view> ParseId(std::string_view cell) {
  if (const size_t e = cell.find("E+");
      e != kNowhere &&
      ScientificDigits(cell.substr(0, e), cell.substr(e + 1)).status() ==
          LostDigits()) {
    return LostDigits();
  }
  const std::string_view whole =
      absl::StripSuffix(absl::StripSuffix(cell, ".0"), ",0");
  return !whole.empty() && AllDigits(whole) ? whole : CellText(cell);
}

}  // namespace bfc
