// The names of an allocator's errors.
#ifndef BFC_ALLOCATOR_BASE_ERROR_H_
#define BFC_ALLOCATOR_BASE_ERROR_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"

namespace bfc {

// The numbers are those of bfc_error in the C ABI.
enum class Error : uint8_t {
  kNone = 0,
  kOutOfMemory = 1,
  kDoubleFree = 2,
  kForeignPointer = 3,
  kInteriorPointer = 4,
  kSizeOverflow = 5,
  kBadAlignment = 6,
  kInvalidArgument = 7,
  kOther = 8,  // Such as a file that cannot be written.
  kOverrun = 9,
};

Error ErrorOf(const absl::Status& status);

// A status whose message starts with the error's name, as in "double free: ".
absl::Status MakeError(Error error, std::string_view detail);

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BASE_ERROR_H_
