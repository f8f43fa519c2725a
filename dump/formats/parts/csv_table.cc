#include "dump/formats/parts/csv_table.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "dump/formats/parts/csv_cell.h"
#include "dump/formats/parts/limits.h"

namespace bfc {
namespace {

constexpr int kMostTitleLines = 20;

std::string Heading(std::string_view cell) {
  cell = absl::StripPrefix(absl::StripAsciiWhitespace(cell), "#");
  cell = absl::StripSuffix(absl::StripPrefix(cell, "\""), "\"");
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(cell));
}

// The index of the column under `heading`; past the last if it is unknown.
size_t ColumnUnder(std::string_view heading, const CsvSchema& schema) {
  for (const CsvSchema::Alias& alias : schema.aliases) {
    if (heading == alias.heading) heading = alias.column;
  }
  return std::ranges::find(schema.columns, heading) - schema.columns.begin();
}

// The delimiter under which `line` is the header, if there is one.
std::optional<char> HeaderDelimiter(std::string_view line,
                                    const CsvSchema& schema) {
  for (const char delimiter : {',', ';', '\t', '|'}) {
    size_t found = 0;
    for (const std::string_view cell : absl::StrSplit(line, delimiter)) {
      found += ColumnUnder(Heading(cell), schema) < schema.required;
    }
    // Logs have tables too, which are drawn with bars.
    if (found + (delimiter != '|') >= schema.required) return delimiter;
  }
  return std::nullopt;
}

// A comment or a Markdown fence. A row may begin with an id such as "#12".
bool IsRemark(std::string_view line, char delimiter) {
  return line.starts_with("# ") || line.starts_with("```") ||
         (line.starts_with('#') && !absl::StrContains(line, delimiter));
}

}  // namespace

bool CsvTable::HasHeader(std::string_view head, const CsvSchema& schema) {
  int lines = 0;
  for (const std::string_view line :
       absl::StrSplit(head, absl::ByAnyChar("\r\n"), absl::SkipEmpty())) {
    if (HeaderDelimiter(line, schema)) return true;
    if (++lines > kMostTitleLines) break;
  }
  return false;
}

CsvTable::CsvTable(Input& input, const CsvSchema& schema)
    : input_(input), schema_(schema), places_(schema.columns.size()) {
  ReadHeader();
}

void CsvTable::ReadHeader() {
  std::string_view line;
  std::optional<char> delimiter;
  while (!delimiter && input_.ReadLine(line)) {
    delimiter = HeaderDelimiter(line, schema_);
  }
  if (!delimiter) line = {};
  line_ = input_.line_number();
  delimiter_ = delimiter.value_or(',');
  splitter_.emplace(delimiter_,
                    [this](std::string_view cell) { AddCell(cell); });

  for (const std::string_view cell : absl::StrSplit(line, delimiter_)) {
    header_.push_back(Heading(cell));
    const size_t column = ColumnUnder(header_.back(), schema_);
    if (column == schema_.columns.size()) continue;
    if (has(column)) {
      Fail(absl::StrCat("two columns give \"", schema_.columns[column], "\""));
    }
    places_[column] = header_.size() - 1;
  }
  for (size_t column = 0; column < schema_.required; ++column) {
    if (has(column)) continue;
    Fail(absl::StrCat(
        "missing column \"", schema_.columns[column], "\"; the header needs ",
        absl::StrJoin(schema_.columns.first(schema_.required), ", ")));
  }
}

void CsvTable::NoteCut() {
  notes_.push_back(absl::StrFormat(
      "The file may be cut: line %d, its last, is unfinished.", line_));
}

void CsvTable::AddCell(std::string_view cell) {
  // Surplus cells matter only as the sign of a shifted row: keep one.
  if (cells_.size() < header_.size() + !cell.empty()) cells_.emplace_back(cell);
}

bool CsvTable::ReadRecord() {
  cells_.clear();
  line_ = input_.line_number() + 1;
  uint64_t bytes = 0;
  std::string_view line;
  while (bytes <= kLineLimit.most && input_.ReadLine(line)) {
    if (bytes == 0 && (line.empty() || IsRemark(line, delimiter_))) {
      ++line_;
      continue;
    }
    bytes += line.size() + 1;
    const auto result = splitter_->Split(line, input_.line_end());
    if (result == CsvSplitter::Result::kQuoteOutOfPlace) {
      Fail(
          "a quote is out of place; quote the whole cell, and double the "
          "quotes inside it");
      return false;
    }
    if (result == CsvSplitter::Result::kRecordEnded) return true;
  }
  if (bytes == 0) return false;
  if (line_ == input_.line_number() && input_.line_end().empty()) {
    NoteCut();
  } else {
    Fail("a quote opens here and is never closed");
  }
  return false;
}

bool CsvTable::Next() {
  while (status_.ok() && ReadRecord()) {
    const bool repeats_header =
        absl::EqualsIgnoreCase(cell(0), schema_.columns[0]) &&
        absl::EqualsIgnoreCase(cell(1), schema_.columns[1]);
    if (repeats_header || std::ranges::all_of(cells_, &std::string::empty)) {
      continue;
    }
    if (cells_.size() > header_.size()) {
      Fail(
          absl::StrFormat("the row has more cells than the header's %d; quote "
                          "any cell that holds a '%c'",
                          header_.size(), delimiter_));
    } else if (cells_.size() < header_.size() && input_.line_end().empty()) {
      NoteCut();
    }
    return status_.ok();
  }
  return false;
}

std::string_view CsvTable::cell(size_t column) const {
  const size_t place = places_[column].value_or(cells_.size());
  if (place >= cells_.size()) return {};
  return cells_[place];
}

std::optional<int64_t> CsvTable::OptionalNumber(size_t column) {
  if (IsMissing(cell(column))) return std::nullopt;
  const absl::StatusOr<int64_t> number =
      ParseWholeNumber(cell(column), delimiter_);
  if (!number.ok()) FailCell(column, number.status().message());
  return number.value_or(0);
}

int64_t CsvTable::Number(size_t column) {
  const std::optional<int64_t> number = OptionalNumber(column);
  if (!number) {
    Fail(absl::StrCat("missing value for \"", schema_.columns[column], "\""));
  }
  return number.value_or(0);
}

uint64_t CsvTable::Size(size_t column) {
  const std::optional<int64_t> size = OptionalNumber(column);
  if (!size) {
    Fail(absl::StrCat("missing size in column \"", schema_.columns[column],
                      "\""));
  } else if (*size < 0) {
    FailCell(column, "is a negative size");
  }
  return std::max<int64_t>(size.value_or(0), 0);
}

std::string_view CsvTable::Id(size_t column) {
  if (cell(column).empty()) Fail("missing id");
  const absl::StatusOr<std::string_view> id = ParseId(cell(column));
  if (!id.ok()) FailCell(column, id.status().message());
  return id.value_or("");
}

void CsvTable::Fail(std::string_view what) {
  status_.Update(input_.ErrorAt(line_, what));
}

void CsvTable::FailCell(size_t column, std::string_view predicate) {
  constexpr size_t kMostQuoted = 60;
  Fail(absl::StrFormat("%s \"%s\" %s", schema_.columns[column],
                       absl::CHexEscape(cell(column).substr(0, kMostQuoted)),
                       predicate));
}

}  // namespace bfc
