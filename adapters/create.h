#ifndef BFC_ADAPTERS_CREATE_H_
#define BFC_ADAPTERS_CREATE_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "allocator/allocator.h"
#include "allocator/options.h"

namespace bfc {

// `options` is a string such as "limit=8GiB,growth=paged". Its keys win over
// those of the BFC_CONF environment variable.
absl::StatusOr<std::unique_ptr<Allocator>> CreateAllocator(
    std::string_view options = "", Hooks hooks = {});

// Takes `options` as they are, and ignores BFC_CONF.
absl::StatusOr<std::unique_ptr<Allocator>> CreateAllocator(
    const Options& options, Hooks hooks = {});

namespace internal {
// Adds to `hooks` what the dump_on_failure option does.
void DumpAtFailure(const std::string& path, Hooks& hooks);

// Applies `options` on top of BFC_CONF.
absl::StatusOr<Options> ParseOverEnvironment(std::string_view options);
}  // namespace internal
}  // namespace bfc

#endif  // BFC_ADAPTERS_CREATE_H_
