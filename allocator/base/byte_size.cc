#include "allocator/base/byte_size.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "allocator/base/format.h"

namespace bfc {
namespace {

std::optional<uint64_t> UnitBytes(const std::string& unit) {
  if (unit.empty() || unit == "b") return 1;
  const size_t power = std::string_view("kmgt").find(unit.front());
  const std::string suffix = unit.substr(1);
  if (power == std::string_view::npos) return std::nullopt;
  if (!suffix.empty() && suffix != "ib" && suffix != "b") return std::nullopt;
  uint64_t bytes = 1;
  for (size_t i = 0; i <= power; ++i) bytes *= suffix == "b" ? 1000 : 1024;
  return bytes;
}

}  // namespace

absl::StatusOr<uint64_t> ParseSize(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  const size_t number_end =
      std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<uint64_t> unit = UnitBytes(absl::AsciiStrToLower(
      absl::StripAsciiWhitespace(text.substr(number_end))));

  // Decimal arithmetic, so that 0.1MB is exactly 100,000 bytes.
  constexpr size_t kMostDigits = 24;
  std::string digits(text.substr(0, number_end));
  size_t decimals = 0;
  if (const size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    decimals = digits.size() - point;
  }
  absl::uint128 bytes = 0;
  if (!unit || digits.size() > kMostDigits ||
      !absl::SimpleAtoi(digits, &bytes)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "\"", absl::CHexEscape(text),
        "\" is not a size; write a number of bytes, or a number and one of K, "
        "M, G, T, KiB, MiB, GiB, TiB, KB, MB, GB, TB"));
  }
  bytes *= *unit;
  for (size_t i = 0; i < decimals; ++i) bytes /= 10;
  if (bytes > std::numeric_limits<uint64_t>::max()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the size \"", text, "\" does not fit in 64 bits"));
  }
  return static_cast<uint64_t>(bytes);
}

std::string FormatSize(uint64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return internal::Format("%.*f %s", value < 100 ? 2 : 1, value, kUnits[unit]);
}

}  // namespace bfc
