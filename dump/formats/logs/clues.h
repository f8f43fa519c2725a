// Signs in a log of how the job was run, and of how it ended.
#ifndef BFC_DUMP_FORMATS_LOGS_CLUES_H_
#define BFC_DUMP_FORMATS_LOGS_CLUES_H_

#include <cstdint>
#include <string_view>

#include "allocator/state/circumstances.h"

namespace bfc::internal::logs {

// What holds for the whole log, wherever it stands.
struct Setting {
  void Notice(std::string_view line);

  Platform platform = Platform::kUnknown;
  Clues clues;
  bool died = false;  // There is an uncaught error, a crash or a kill.
  uint64_t lines = 0;
};

// What the job was doing. `traceback` has no white space.
Clues CluesInTraceback(std::string_view traceback);

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_CLUES_H_
