#ifndef BFC_ALLOCATOR_THREADS_NAME_CACHE_H_
#define BFC_ALLOCATOR_THREADS_NAME_CACHE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "allocator/base/op_name.h"

namespace bfc::internal {

// Interns C strings, remembering where each was last seen: most callers pass
// the same pointer for the same name, and then one comparison is enough.
class NameCache {
 public:
  OpName Intern(const char* text) {
    Entry& entry =
        entries_[reinterpret_cast<uintptr_t>(text) * 0x9E3779B97F4A7C15 >> 56];
    if (std::strcmp(entry.text, text) != 0) [[unlikely]] {
      entry.name = OpName(text);
      entry.text = entry.name.text().data();
    }
    return entry.name;
  }

 private:
  struct Entry {
    const char* text = "";
    OpName name;
  };

  std::array<Entry, 256> entries_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_THREADS_NAME_CACHE_H_
