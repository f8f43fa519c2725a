// Writes a file whole or not at all: Commit() puts it in place. A link is
// followed, and a name that ends in ".gz" is compressed. "-" (standard output),
// pipes and devices cannot be replaced, so they are written as the bytes come.
//
// Not thread-safe. The child of a fork() must not write to it, but may commit
// or destroy it, which does nothing.
#ifndef BFC_DUMP_FORMATS_PARTS_OUTPUT_FILE_H_
#define BFC_DUMP_FORMATS_PARTS_OUTPUT_FILE_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace bfc {

class OutputFile {
 public:
  // What becomes of the bytes if there is no Commit(), as after a kill.
  enum class Unfinished {
    // They are in a file with no name, which goes with the process. Where the
    // file system has no such files, as on NFS, a kill leaves them in
    // "bfc-PID-N.partial".
    kVanishes,
    // They are in PATH.partial. One that an earlier run left is first renamed
    // PATH.partial.N, and a second writer at the same time uses such a name.
    kStays,
  };

  static absl::StatusOr<OutputFile> Create(
      const std::string& path, Unfinished unfinished = Unfinished::kVanishes);

  OutputFile(OutputFile&&) noexcept;
  OutputFile& operator=(OutputFile&&) noexcept;
  // Without a Commit(), leaves the path as it was.
  ~OutputFile();

  // Buffered. A failure is kept for Commit() to report. Ignored after that.
  void Write(std::string_view bytes);
  // Hands all that was written to the system, where a kill cannot lose it.
  void Flush();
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

#endif  // BFC_DUMP_FORMATS_PARTS_OUTPUT_FILE_H_
