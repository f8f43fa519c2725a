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
#include "adapters/record.h"
#include "allocator/allocator.h"
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "dump/formats/memory_dump.h"

namespace bfc {

namespace {

absl::StatusOr<std::unique_ptr<Allocator>> Create(const Options& options,
                                                  Hooks hooks,
                                                  bool keep_earlier_traces) {
  if (!options.dump_on_failure.empty())
    internal::DumpAtFailure(options.dump_on_failure, hooks);
  auto allocator = internal::NewAllocator(options, std::move(hooks));
  if (!allocator.ok() || options.record.empty()) return allocator;
  absl::Status status =
      internal::RecordForLife(**allocator, options.record, keep_earlier_traces);
  if (!status.ok()) return status;
  return allocator;
}

}  // namespace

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
  // A program that knows nothing of the recording may make many allocators.
  const bool recorded_unasked =
      ParseOptions(options).value_or(Options()).record.empty();
  return Create(*parsed, std::move(hooks),
                /*keep_earlier_traces=*/recorded_unasked);
}

absl::StatusOr<std::unique_ptr<Allocator>> CreateAllocator(
    const Options& options, Hooks hooks) {
  return Create(options, std::move(hooks), /*keep_earlier_traces=*/false);
}

}  // namespace bfc
