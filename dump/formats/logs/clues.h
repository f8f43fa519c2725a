// Signs in a log of how the job was run, and of how it ended.
#ifndef BFC_DUMP_FORMATS_LOGS_CLUES_H_
#define BFC_DUMP_FORMATS_LOGS_CLUES_H_

#include <cstdint>
#include <set>
#include <string_view>

#include "allocator/state/circumstances.h"

namespace bfc::internal::logs {

// What holds for the whole log, wherever it stands.
struct Setting {
  void Notice(std::string_view line);

  // Adds what the log has shown to what the failure's own message tells.
  void Describe(Circumstances& told) const;

  Platform platform = Platform::kUnknown;
  Clues clues;
  std::set<std::string_view> tags;
  bool is_loading = false;  // A progress bar of weights has not ended.
  // The model's size, as a training library prints it; 0 if none does.
  uint64_t trainable_parameters = 0;
  bool died = false;  // There is an uncaught error, a crash or a kill.
  uint64_t lines = 0;
};

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_CLUES_H_
