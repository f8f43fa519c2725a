// Splits the lines of a CSV file into cells, as RFC 4180 has them. Blanks
// around a cell are dropped, unless they are inside its quotes.
#ifndef BFC_DUMP_FORMATS_PARTS_CSV_SPLITTER_H_
#define BFC_DUMP_FORMATS_PARTS_CSV_SPLITTER_H_

#include <functional>
#include <memory>
#include <string_view>

namespace bfc {

class CsvSplitter {
 public:
  enum class Result { kRecordEnded, kQuoteIsOpen, kQuoteOutOfPlace };

  CsvSplitter(char delimiter, std::function<void(std::string_view)> on_cell);
  ~CsvSplitter();

  // `end` is the line's own, which is part of a cell whose quote is open. Must
  // not be called again after kQuoteOutOfPlace.
  Result Split(std::string_view line, std::string_view end);

 private:
  class Impl;
  const std::unique_ptr<Impl> impl_;
};

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PARTS_CSV_SPLITTER_H_
