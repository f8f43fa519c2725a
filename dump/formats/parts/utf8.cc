#include "dump/formats/parts/utf8.h"

#include <array>
#include <bit>
#include <cstdint>

#include "absl/strings/escaping.h"

namespace bfc {
namespace {

// The length of the character that `bytes` begins with, or 0 if there is none.
size_t CharacterLength(std::string_view bytes) {
  constexpr std::array<uint32_t, 5> kLowest = {0, 0, 0x80, 0x800, 0x10000};
  const uint8_t lead = bytes[0];
  const size_t length = std::countl_one(lead);
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > bytes.size()) return 0;
  uint32_t code = lead & (0x7f >> length);
  for (const uint8_t byte : bytes.substr(1, length - 1)) {
    if (std::countl_one(byte) != 1) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < kLowest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

}  // namespace

std::string EscapeInvalidUtf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    if (const size_t length = CharacterLength(bytes)) {
      text.append(bytes.substr(0, length));
      bytes.remove_prefix(length);
    } else {
      text.append(absl::CHexEscape(bytes.substr(0, 1)));
      bytes.remove_prefix(1);
    }
  }
  return text;
}

}  // namespace bfc
