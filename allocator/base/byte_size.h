// Sizes as people type and read them.
#ifndef BFC_ALLOCATOR_BASE_BYTE_SIZE_H_
#define BFC_ALLOCATOR_BASE_BYTE_SIZE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace bfc {

// Parses "4096", "8G", "1.5 GiB" (powers of 1024) or "10MB" (powers of 1000),
// in any letter case. A fraction of a byte is dropped.
absl::StatusOr<uint64_t> ParseSize(std::string_view text);

// "512 B", "3.50 KiB", "924.2 MiB".
std::string FormatSize(uint64_t bytes);

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BASE_BYTE_SIZE_H_
