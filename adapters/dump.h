// A live allocator's snapshot, in the form that TensorFlow's tools read.
#ifndef BFC_ADAPTERS_DUMP_H_
#define BFC_ADAPTERS_DUMP_H_

#include <string>

#include "absl/status/status.h"
#include "allocator/allocator.h"
#include "proto/memory_dump.pb.h"

namespace bfc {

MemoryDump DumpOf(const Allocator& allocator);

// Whole or not at all. ".pbtxt" gives text, ".json" JSON, and others binary.
absl::Status WriteDump(const Allocator& allocator, const std::string& path);

}  // namespace bfc

#endif  // BFC_ADAPTERS_DUMP_H_
