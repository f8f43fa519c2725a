#include "adapters/create.h"

#include <cstdlib>
#include <iostream>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "allocator/allocator.h"
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "dump/formats/memory_dump.h"

namespace bfc {

void internal::DumpAtFailure(const std::string& path, Hooks& hooks) {
  // Each replaces the last, as a job may survive all but its final one.
  hooks.on_failure = [path, writing = std::make_shared<std::mutex>(),
                      then = std::move(hooks.on_failure)](const State& state) {
    std::unique_lock lock(*writing);
    // The caller's status is taken: it says that memory ran out.
    const absl::Status status = WriteMemoryDump(state, path);
    lock.unlock();
    if (!status.ok())
      std::cerr << "bfc: dump_on_failure: " << status.message() << '\n';
    if (then) then(state);
  };
}

absl::StatusOr<Options> internal::ParseOverEnvironment(
    std::string_view options) {
  const char* variable = std::getenv("BFC_CONF");
  absl::StatusOr<Options> parsed =
      ParseOptions(variable == nullptr ? "" : variable);
  if (!parsed.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("BFC_CONF: ", parsed.status().message()));
  }
  return ParseOptions(options, *std::move(parsed));
}

absl::StatusOr<std::unique_ptr<Allocator>> CreateAllocator(
    std::string_view options, Hooks hooks) {
  const absl::StatusOr<Options> parsed =
      internal::ParseOverEnvironment(options);
  if (!parsed.ok()) return parsed.status();
  return CreateAllocator(*parsed, std::move(hooks));
}

absl::StatusOr<std::unique_ptr<Allocator>> CreateAllocator(
    const Options& options, Hooks hooks) {
  if (!options.dump_on_failure.empty()) {
    internal::DumpAtFailure(options.dump_on_failure, hooks);
  }
  return internal::NewAllocator(options, std::move(hooks));
}

}  // namespace bfc
