// Interns C strings, remembering what was last seen at each address: most
// callers pass the same pointer for the same name, and then one comparison is
// enough.
#ifndef BFC_ALLOCATOR_BASE_NAME_HINTS_H_
#define BFC_ALLOCATOR_BASE_NAME_HINTS_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "allocator/base/op_name.h"

namespace bfc::internal {

struct InternedName {
  std::string text;
  OpName name;
};

using NameHint = std::atomic<const InternedName*>;
inline constinit std::array<NameHint, 1 << 13> name_hints = {};

OpName InternAndHint(const char* text, NameHint& hint);

// libc's comparisons branch on where the two strings lie, which the processor
// often mispredicts. Most names are covered by four overlapping words.
inline bool SameText(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size() || size < 8 || size > 32) [[unlikely]]
    return a == b;
  const auto difference = [&](size_t at) {
    at = std::min(at, size - 8);
    uint64_t words[2];
    std::memcpy(&words[0], a.data() + at, 8);
    std::memcpy(&words[1], b.data() + at, 8);
    return words[0] ^ words[1];
  };
  return (difference(0) | difference(8) | difference(16) | difference(24)) == 0;
}

inline OpName NameOf(const char* text) {
  const auto address = reinterpret_cast<uintptr_t>(text);
  NameHint& hint = name_hints[address * 0x9E3779B97F4A7C15 >> (64 - 13)];
  const InternedName* const known = hint.load(std::memory_order_acquire);
  if (known != nullptr && SameText(known->text, text)) [[likely]] {
    return known->name;
  }
  return InternAndHint(text, hint);
}

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_BASE_NAME_HINTS_H_
