#include "adapters/dump.h"

#include <string>

#include "absl/status/status.h"
#include "allocator/allocator.h"
#include "dump/formats/memory_dump.h"

namespace bfc {

MemoryDump DumpOf(const Allocator& allocator) {
  return ToMemoryDump(allocator.Snapshot());
}

absl::Status WriteDump(const Allocator& allocator, const std::string& path) {
  return WriteMemoryDump(allocator.Snapshot(), path);
}

}  // namespace bfc
