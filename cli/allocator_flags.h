#ifndef BFC_CLI_ALLOCATOR_FLAGS_H_
#define BFC_CLI_ALLOCATOR_FLAGS_H_

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "allocator/options.h"
#include "cli/command.h"

namespace bfc::cli {

// The keys of an option string, as flags. BFC_CONF plays no part.
class AllocatorFlags {
 public:
  void DeclareAll(Flags& flags);
  void Declare(Flags& flags, std::initializer_list<std::string_view> keys);

  // Whether the flag for a key, such as "policy", was given.
  bool Has(std::string_view key) const;
  bool HasAny() const;
  // Whether any flag says how to place buffers.
  bool NamesAllocator() const;
  // The backing is simulated unless a flag says otherwise.
  absl::StatusOr<Options> ToOptions() const;

 private:
  std::map<std::string_view, std::optional<std::string>> values_;
};

}  // namespace bfc::cli

#endif  // BFC_CLI_ALLOCATOR_FLAGS_H_
