#ifndef BFC_ALLOCATOR_BASE_FORMAT_H_
#define BFC_ALLOCATOR_BASE_FORMAT_H_

#include <algorithm>
#include <string>

#include "absl/strings/str_format.h"

namespace bfc::internal {

// absl::StrFormat() for the allocator's messages. That one appends in a
// destructor, so it ends the process when the host is out of memory; this
// throws std::bad_alloc.
template <typename... Args>
std::string Format(const absl::FormatSpec<Args...>& format,
                   const Args&... args) {
  std::string text(std::max(absl::SNPrintF(nullptr, 0, format, args...), 0),
                   ' ');
  absl::SNPrintF(text.data(), text.size() + 1, format, args...);
  return text;
}

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_BASE_FORMAT_H_
