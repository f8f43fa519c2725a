#ifndef BFC_CLI_HOLDER_FLAGS_H_
#define BFC_CLI_HOLDER_FLAGS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "cli/holders_text.h"

namespace bfc::cli {

// --by and --top.
class HolderFlags {
 public:
  void Declare(Flags& flags);
  absl::StatusOr<HolderView> ToView() const;

 private:
  std::optional<std::string> by_;
  std::optional<int> top_;
};

}  // namespace bfc::cli

#endif  // BFC_CLI_HOLDER_FLAGS_H_
