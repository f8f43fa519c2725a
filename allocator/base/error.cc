#include "allocator/base/error.h"

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"

namespace bfc {
namespace {

// Indexed by Error.
constexpr std::array<std::string_view, 10> kPrefixes = {"",
                                                        "out of memory: ",
                                                        "double free: ",
                                                        "foreign pointer: ",
                                                        "interior pointer: ",
                                                        "size overflow: ",
                                                        "bad alignment: ",
                                                        "invalid argument: ",
                                                        "",
                                                        "overrun: "};

// Of the payload that holds the Error, as one digit.
constexpr std::string_view kPayloadType = "bfc.Error";

}  // namespace

Error ErrorOf(const absl::Status& status) {
  if (status.ok()) return Error::kNone;
  if (const std::optional<absl::Cord> digit = status.GetPayload(kPayloadType)) {
    return static_cast<Error>((*digit)[0] - '0');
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
  const auto number = static_cast<size_t>(error);
  absl::Status status(code, absl::StrCat(kPrefixes[number], detail));
  status.SetPayload(kPayloadType, absl::Cord(std::to_string(number)));
  return status;
}

}  // namespace bfc
