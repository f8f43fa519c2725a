// The rows of a CSV file whose columns are known by name. Copes with what
// spreadsheets and pandas add: another delimiter, a title above the header, any
// letter case and column order, further columns, and empty rows.
#ifndef BFC_DUMP_FORMATS_PARTS_CSV_TABLE_H_
#define BFC_DUMP_FORMATS_PARTS_CSV_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "dump/formats/parts/csv_splitter.h"
#include "dump/formats/parts/input.h"

namespace bfc {

struct CsvSchema {
  struct Alias {
    std::string_view heading;
    std::string_view column;
  };

  absl::Span<const std::string_view> columns;  // In lower case.
  size_t required;  // So many of the first columns must be there.
  absl::Span<const Alias> aliases;
};

// Columns are addressed by their index in the schema. As with Input, the first
// failure sticks; it names the line.
class CsvTable {
 public:
  // Whether a line near the top is the header, lacking one column at most.
  static bool HasHeader(std::string_view head, const CsvSchema& schema);

  CsvTable(Input& input, const CsvSchema& schema);

  // Moves to the next row that is not empty. False at the end, or on failure.
  bool Next();

  bool has(size_t column) const { return places_[column].has_value(); }
  // As the file spells it, in lower case. Requires has(column).
  std::string_view heading(size_t column) const {
    return header_[*places_[column]];
  }
  // Empty where the file lacks the column, or the row stops short of it.
  std::string_view cell(size_t column) const;
  // These fail the table on a bad cell. The last two also on a missing one.
  std::optional<int64_t> OptionalNumber(size_t column);
  int64_t Number(size_t column);
  std::string_view Id(size_t column);
  uint64_t Size(size_t column);

  void Fail(std::string_view what);
  // "COLUMN "VALUE" `predicate`".
  void FailCell(size_t column, std::string_view predicate);
  const absl::Status& status() const { return status_; }

  // What the user should know, once all rows are read.
  std::vector<std::string> notes() const { return notes_; }

 private:
  void ReadHeader();
  bool ReadRecord();
  void NoteCut();
  void AddCell(std::string_view cell);

  Input& input_;
  const CsvSchema schema_;
  std::optional<CsvSplitter> splitter_;
  char delimiter_ = ',';
  std::vector<std::string> header_;
  std::vector<std::optional<size_t>> places_;  // Of the schema's columns.
  std::vector<std::string> cells_;
  uint64_t line_ = 0;  // Where the record begins.
  absl::Status status_;
  std::vector<std::string> notes_;
};

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PARTS_CSV_TABLE_H_
