// What stands before a record. Its form is never assumed: what changes from
// line to line is taken out, and the rest says whose line it is.
#ifndef BFC_DUMP_FORMATS_LOGS_PREFIX_H_
#define BFC_DUMP_FORMATS_LOGS_PREFIX_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace bfc::internal::logs {

struct Prefix {
  std::string process;  // Such as "[1,0]<stderr>:".
  uint32_t thread = 0;  // 0 if it names none.
};

Prefix ParsePrefix(std::string_view prefix);

// The first time of day in the prefix, in seconds; negative if there is none.
double ClockOf(std::string_view prefix);

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_PREFIX_H_
