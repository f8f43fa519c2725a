// Writes a file whole or not at all: the bytes go to a temporary file beside
// it, which Commit() renames. A link is followed, and a name that ends in ".gz"
// is compressed. "-" (standard output), pipes and devices cannot be replaced,
// so they are written as the bytes come.
//
// Not thread-safe. In the child of a fork() it writes and removes nothing.
#ifndef BFC_DUMP_FORMATS_OUTPUT_FILE_H_
#define BFC_DUMP_FORMATS_OUTPUT_FILE_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace bfc {

class OutputFile {
 public:
  static absl::StatusOr<OutputFile> Create(const std::string& path);

  OutputFile(OutputFile&&) noexcept;
  OutputFile& operator=(OutputFile&&) noexcept;
  // Without a Commit(), leaves the path as it was.
  ~OutputFile();

  // Buffered. A failure is kept for Commit() to report.
  void Write(std::string_view bytes);
  absl::Status Commit();

 private:
  class Impl;
  explicit OutputFile(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

absl::Status WriteFile(const std::string& path, std::string_view bytes);

// In lower case and ignoring ".gz": ".csv" for "Trace.CSV.gz".
std::string ExtensionOf(std::string_view path);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_OUTPUT_FILE_H_
