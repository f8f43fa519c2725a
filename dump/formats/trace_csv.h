// bfc's own format for a history: a CSV file of op,id,bytes,step,name.
#ifndef BFC_DUMP_FORMATS_TRACE_CSV_H_
#define BFC_DUMP_FORMATS_TRACE_CSV_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dump/formats/parts/input.h"
#include "dump/formats/parts/output_file.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"

namespace bfc {

bool IsTraceCsv(std::string_view head);
absl::StatusOr<Contents> ReadTraceCsv(Input& input);

// Has only the optional columns that the history needs.
absl::Status WriteTraceCsv(const History& history, const std::string& path);

// What the column "lacks" may say, in any row, of the whole history.
inline constexpr std::string_view kLacksFrees = "frees";
inline constexpr std::string_view kLacksOlderBuffers = "older buffers";
inline constexpr std::string_view kLacksEarlierEvents = "earlier events";

struct TraceColumns {
  bool alignment = false;
  bool stream = false;
  bool thread = false;
  bool lacks = false;
};

// For a free, `bytes`, `name_cell` and `alignment` are ignored. The cells come
// from TraceWriter::CellOf().
struct TraceRow {
  Event::Kind kind = Event::Kind::kAllocate;
  uint64_t id = 0;
  std::string_view id_cell;  // If not empty, stands for `id`.
  uint64_t bytes = 0;
  std::optional<int64_t> step;
  std::string_view name_cell;
  uint64_t alignment = 0;
  std::optional<uint64_t> stream;
  uint64_t thread = 0;
  std::string_view lacks;
  // The request was refused. It is written as an `x` row, which has no id.
  bool failed = false;
  // The live buffer `id` now has `bytes`. It is written as an `r` row.
  bool resized = false;
};

// Writes a trace as it happens, to an OutputFile. Not thread-safe.
class TraceWriter {
 public:
  static absl::StatusOr<TraceWriter> Create(
      const std::string& path, TraceColumns columns = {},
      OutputFile::Unfinished unfinished = OutputFile::Unfinished::kVanishes);
  static std::string CellOf(std::string_view text);

  void Write(const TraceRow& row);
  // These are OutputFile's.
  void Flush();
  absl::Status Commit();

 private:
  TraceWriter(OutputFile file, TraceColumns columns)
      : file_(std::move(file)), columns_(columns) {}

  void PassOn();

  OutputFile file_;
  TraceColumns columns_;
  std::vector<char> rows_;
  size_t used_ = 0;
};

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_TRACE_CSV_H_
