#include "dump/formats/parts/utf8.h"

#include <cstddef>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "utf8/core.h"

namespace bfc {

std::string EscapeInvalidUtf8(std::string_view bytes) {
  std::string text;
  while (true) {
    const size_t invalid =
        utf8::find_invalid(bytes.begin(), bytes.end()) - bytes.begin();
    if (invalid == bytes.size()) return text.append(bytes);
    absl::StrAppend(&text, bytes.substr(0, invalid),
                    absl::CHexEscape(bytes.substr(invalid, 1)));
    bytes.remove_prefix(invalid + 1);
  }
}

}  // namespace bfc
