// A State as a MemoryDump message, and as a file that TensorFlow can open.
#ifndef BFC_DUMP_FORMATS_MEMORY_DUMP_H_
#define BFC_DUMP_FORMATS_MEMORY_DUMP_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/state/state.h"
#include "dump/formats/encoding.h"
#include "dump/model/contents.h"

namespace bfc {

class MemoryDump;  // proto/memory_dump.pb.h

inline constexpr uint32_t kMemoryDumpVersion = 1;

// Bytes of a name that are not UTF-8 are spelled \xNN, since protobuf would
// refuse them. Everything else comes back unchanged from FromMemoryDump().
MemoryDump ToMemoryDump(const State& state);

// One state, and notes on anything that the dump lacks.
absl::StatusOr<Contents> FromMemoryDump(const MemoryDump& dump);

// Text for .pbtxt, .textproto, .txtpb and .txt; JSON for .json; else binary.
Encoding EncodingForPath(std::string_view path);

absl::StatusOr<std::string> EncodeMemoryDump(const State& state,
                                             Encoding encoding);

// Whole or not at all: see output_file.h.
absl::Status WriteMemoryDump(const State& state, const std::string& path);
absl::Status WriteMemoryDump(const State& state, const std::string& path,
                             Encoding encoding);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_MEMORY_DUMP_H_
