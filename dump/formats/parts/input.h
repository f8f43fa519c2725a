// A file as a stream of bytes or lines. Gzip is inflated, UTF-16 becomes UTF-8,
// and a byte-order mark is dropped.
//
// The first failure sticks: reading then behaves as at the end of the file, and
// status() says why. Read() in read.h checks it on behalf of every reader.
#ifndef BFC_DUMP_FORMATS_PARTS_INPUT_H_
#define BFC_DUMP_FORMATS_PARTS_INPUT_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dump/formats/parts/byte_source.h"

namespace bfc {

class Input {
 public:
  // Bytes of the file read so far, and its size (0 for a pipe).
  using Progress = std::function<void(uint64_t done, uint64_t total)>;

  static constexpr size_t kHeadBytes = 256 << 10;

  // "-" is standard input.
  static absl::StatusOr<Input> Open(const std::string& path,
                                    Progress progress = {});
  static Input FromMemory(std::string bytes, std::string name = "input");

  const std::string& name() const { return name_; }
  const absl::Status& status() const { return status_; }

  // Each view below lasts until the next call that reads.

  // The next `bytes`, or all that is left, without consuming them.
  std::string_view Peek(size_t bytes = kHeadBytes);
  // The same, consuming them.
  std::string_view Take(size_t bytes);
  // Consumes as much as is at hand. Empty only at the end.
  std::string_view TakeSome();
  // Consumes everything, up to kWholeFileLimit.
  absl::StatusOr<std::string> TakeAll();

  // Gives the next line without its end: LF, CRLF or CR. False at the end.
  bool ReadLine(std::string_view& line);
  // Of the line just read: its number, from 1, and its end, which is empty if
  // the file stopped first.
  uint64_t line_number() const { return line_number_; }
  std::string_view line_end() const { return line_end_; }

  // "NAME: what" and "NAME:LINE: what".
  absl::Status Error(std::string_view what) const;
  absl::Status ErrorAt(uint64_t line, std::string_view what) const;

 private:
  Input(std::unique_ptr<ByteSource> source, std::string name);

  std::string_view unread() const {
    return std::string_view(buffer_).substr(position_);
  }
  // Appends to the unread bytes. False if there are no more.
  bool Fill();
  // Puts `decoder` between the source and the reader, from the first byte on.
  void Decode(
      std::unique_ptr<ByteSource> (*decoder)(std::unique_ptr<ByteSource>));

  std::unique_ptr<ByteSource> source_;
  std::string name_;
  absl::Status status_;
  std::string buffer_;
  size_t position_ = 0;
  bool ended_ = false;
  uint64_t line_number_ = 0;
  std::string_view line_end_;
};

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PARTS_INPUT_H_
