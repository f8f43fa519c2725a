// The answer under --json. Slow to compile: include it only where it is needed.
#ifndef BFC_CLI_JSON_H_
#define BFC_CLI_JSON_H_

#include <iostream>

#include "dump/answer/json.h"  // IWYU pragma: export

namespace bfc::cli {

// Prints ASCII only, so that no control character reaches a terminal. Bytes
// that are not UTF-8 become U+FFFD.
inline void PrintJson(const Json& object) {
  std::cout << object.dump(2, ' ', /*ensure_ascii=*/true,
                           Json::error_handler_t::replace)
            << '\n';
}

}  // namespace bfc::cli

#endif  // BFC_CLI_JSON_H_
