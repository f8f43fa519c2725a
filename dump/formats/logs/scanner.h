// Finds the records in a stream of lines, holding only a block of them at once.
#ifndef BFC_DUMP_FORMATS_LOGS_SCANNER_H_
#define BFC_DUMP_FORMATS_LOGS_SCANNER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "dump/formats/logs/layout.h"
#include "dump/formats/logs/plain_lines.h"
#include "dump/formats/logs/records.h"

namespace bfc::internal::logs {

class Scanner {
 public:
  void AddLine(std::string_view line, bool terminated);
  // An error once the log is past a limit.
  absl::Status status() const;

  // The records, in the file's order.
  Log Finish() &&;

 private:
  struct Reading;

  void Add(Line line);
  // Records the lines from first_unread_ to `end`; the others are context.
  void ScanBlock(size_t end);
  Reading Read(const Layout& layout, size_t end);
  void Keep(Reading& reading);
  // Shows the lines before `end` that are in no record to the log's guess.
  void Guess(const Reading& reading, size_t end);
  // The line that starts the last `bytes` before line `end`.
  size_t StepBack(size_t end, size_t bytes) const;

  PlainLines plain_lines_;
  std::vector<Line> lines_;
  size_t first_unread_ = 0;
  size_t unread_bytes_ = 0;

  Layout layout_;
  int layout_searches_ = 0;

  Log log_;
  size_t failures_ = 0;
  bool needs_guess_ = true;
  absl::flat_hash_map<std::string, uint32_t> processes_;
};

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_SCANNER_H_
