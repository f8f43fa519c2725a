#include "dump/formats/parts/csv_splitter.h"

#include <array>
#include <cstddef>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "jsoncons_ext/csv/csv_parser.hpp"

namespace bfc {

namespace csv = jsoncons::csv;

class CsvSplitter::Impl final : jsoncons::default_json_visitor {
 public:
  Impl(char delimiter, std::function<void(std::string_view)> on_cell)
      : delimiter_(delimiter),
        on_cell_(std::move(on_cell)),
        parser_(csv::csv_options()
                    .field_delimiter(delimiter)
                    .mapping_kind(csv::csv_mapping_kind::n_rows)
                    .infer_types(false)) {}

  Result Split(std::string_view line, std::string_view end) {
    // Most rows have no quote, and the parser takes several times as long.
    if (!quote_is_open() && !absl::StrContains(line, '"')) {
      for (const std::string_view cell : absl::StrSplit(line, delimiter_)) {
        on_cell_(absl::StripAsciiWhitespace(cell));
      }
      return Result::kRecordEnded;
    }
    if (!quote_is_open()) {
      // jsoncons skips a tab that begins a record, even if it is the delimiter.
      const std::array lead = {'-', delimiter_};
      skips_cell_ = true;
      Parse({lead.data(), lead.size()});
    }
    // It also takes a quote in mid-cell, and drops what came before.
    for (size_t quote = 0; (quote = line.find('"')) != line.npos;) {
      const std::string_view before = line.substr(0, quote);
      Parse(before);
      const std::string_view cell = before.substr(before.rfind(delimiter_) + 1);
      if (parser_.state() == csv::csv_parse_state::unquoted_string &&
          !absl::StripAsciiWhitespace(cell).empty()) {
        return Result::kQuoteOutOfPlace;
      }
      Parse("\"");
      line.remove_prefix(quote + 1);
    }
    Parse(line);
    Parse(end.empty() ? "\n" : end);
    if (error_) return Result::kQuoteOutOfPlace;
    return quote_is_open() ? Result::kQuoteIsOpen : Result::kRecordEnded;
  }

 private:
  bool quote_is_open() const {
    return parser_.state() == csv::csv_parse_state::quoted_string;
  }

  void Parse(std::string_view text) {
    // To jsoncons, no text is the end of the file.
    if (text.empty() || error_) return;
    parser_.update(text.data(), text.size());
    parser_.parse_some(*this, error_);
  }

  JSONCONS_VISITOR_RETURN_TYPE visit_string(
      const string_view_type& value, jsoncons::semantic_tag /*tag*/,
      const jsoncons::ser_context& /*context*/,
      std::error_code& /*error*/) override {
    const std::string_view cell(value.data(), value.size());
    const bool quoted =
        parser_.state() == csv::csv_parse_state::before_quoted_field ||
        parser_.state() == csv::csv_parse_state::before_last_quoted_field;
    if (!std::exchange(skips_cell_, false)) {
      on_cell_(quoted ? cell : absl::StripAsciiWhitespace(cell));
    }
    JSONCONS_VISITOR_RETURN;
  }

  const char delimiter_;
  const std::function<void(std::string_view)> on_cell_;
  csv::csv_parser parser_;
  std::error_code error_;
  bool skips_cell_ = false;
};

CsvSplitter::CsvSplitter(char delimiter,
                         std::function<void(std::string_view)> on_cell)
    : impl_(std::make_unique<Impl>(delimiter, std::move(on_cell))) {}

CsvSplitter::~CsvSplitter() = default;

CsvSplitter::Result CsvSplitter::Split(std::string_view line,
                                       std::string_view end) {
  return impl_->Split(line, end);
}

}  // namespace bfc
