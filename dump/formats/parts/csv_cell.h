// One cell of a CSV file, as people and spreadsheets write it.
#ifndef BFC_DUMP_FORMATS_PARTS_CSV_CELL_H_
#define BFC_DUMP_FORMATS_PARTS_CSV_CELL_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace bfc {

// Appends `text`, quoted if need be. Text that a spreadsheet would run as a
// formula gets an apostrophe in front, which CellText() takes off again.
void AppendCell(std::string& row, std::string_view text);
std::string_view CellText(std::string_view cell);

// Empty, or the way that pandas, R or a database spells a missing value.
bool IsMissing(std::string_view cell);

// Reads "4096", "4096.0", "4,096" or "4.096e+03". Refuses a number that lost
// digits, such as "1.2E+09", or that has two readings. The file's `delimiter`
// tells whether a comma may be the decimal mark. An error is a predicate, such
// as "is not a whole number".
absl::StatusOr<int64_t> ParseWholeNumber(std::string_view cell, char delimiter);

// An id as it was before a spreadsheet took it for a number: "17" for "17.0".
absl::StatusOr<std::string_view> ParseId(std::string_view cell);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PARTS_CSV_CELL_H_
