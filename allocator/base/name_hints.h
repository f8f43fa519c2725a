// Interns C strings, remembering what was last seen at each address: most
// callers pass the same pointer for the same name, and then one comparison is
// enough.
#ifndef BFC_ALLOCATOR_BASE_NAME_HINTS_H_
#define BFC_ALLOCATOR_BASE_NAME_HINTS_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <string>

#include "allocator/base/op_name.h"

namespace bfc::internal {

struct InternedName {
  std::string text;
  OpName name;
};

using NameHint = std::atomic<const InternedName*>;
inline constinit std::array<NameHint, 1 << 13> name_hints = {};

OpName InternAndHint(const char* text, NameHint& hint);

inline OpName NameOf(const char* text) {
  const auto address = reinterpret_cast<uintptr_t>(text);
  NameHint& hint = name_hints[address * 0x9E3779B97F4A7C15 >> (64 - 13)];
  const InternedName* const known = hint.load(std::memory_order_acquire);
  if (known != nullptr && std::strcmp(known->text.c_str(), text) == 0)
      [[likely]] {
    return known->name;
  }
  return InternAndHint(text, hint);
}

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_BASE_NAME_HINTS_H_
