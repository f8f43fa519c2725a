// The stages that an Input is assembled from.
#ifndef BFC_DUMP_FORMATS_PARTS_BYTE_SOURCE_H_
#define BFC_DUMP_FORMATS_PARTS_BYTE_SOURCE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace bfc {

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // The next bytes, which last until the next call. Empty at the end and after.
  virtual absl::StatusOr<std::string_view> Next() = 0;
  // How many bytes there will be in all; 0 if that is unknown.
  virtual uint64_t size() const { return 0; }
};

absl::StatusOr<std::unique_ptr<ByteSource>> FileSource(
    const std::string& path, std::function<void(uint64_t, uint64_t)> progress);

// Yields `bytes`, then whatever `rest` has, which may be null.
std::unique_ptr<ByteSource> MemorySource(std::string bytes,
                                         std::unique_ptr<ByteSource> rest);

std::unique_ptr<ByteSource> Inflate(std::unique_ptr<ByteSource> gzip);
std::unique_ptr<ByteSource> Utf16ToUtf8(std::unique_ptr<ByteSource> utf16);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PARTS_BYTE_SOURCE_H_
