#include "allocator/error.h"

#include <array>
#include <cstddef>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace bfc {
namespace {

// Indexed by Error.
constexpr std::array<std::string_view, 9> kPrefixes = {"",
                                                       "out of memory: ",
                                                       "double free: ",
                                                       "foreign pointer: ",
                                                       "interior pointer: ",
                                                       "size overflow: ",
                                                       "bad alignment: ",
                                                       "invalid argument: ",
                                                       ""};

}  // namespace

Error ErrorOf(const absl::Status& status) {
  if (status.ok()) return Error::kNone;
  for (size_t error = 1; !kPrefixes[error].empty(); ++error) {
    if (absl::StartsWith(status.message(), kPrefixes[error])) {
      return static_cast<Error>(error);
    }
  }
  return absl::IsInvalidArgument(status) ? Error::kInvalidArgument
                                         : Error::kOther;
}

absl::Status MakeError(Error error, std::string_view detail) {
  if (error == Error::kNone) return absl::OkStatus();
  const absl::StatusCode code =
      error == Error::kOutOfMemory ? absl::StatusCode::kResourceExhausted
      : error == Error::kOther     ? absl::StatusCode::kUnknown
                                   : absl::StatusCode::kInvalidArgument;
  return {code, absl::StrCat(kPrefixes[static_cast<size_t>(error)], detail)};
}

}  // namespace bfc
