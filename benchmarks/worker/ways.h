// An allocator, set up to be called in one of the race's ways.
#ifndef BFC_BENCHMARKS_WORKER_WAYS_H_
#define BFC_BENCHMARKS_WORKER_WAYS_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "timing/callers.h"
#include "timing/library.h"
#include "timing/script.h"

namespace bfc::internal {

struct Stage {
  Instance instance;
  std::optional<Instance> second;
  Script script;
  Caller caller;
};

// `way` is "plain", "stream", "named", "aligned" (to 4 KiB) or "two", in which
// two allocators each play the whole script, a step at a time.
absl::StatusOr<Stage> SetStage(const Library& library,
                               const std::string& options, std::string_view way,
                               Script script);

}  // namespace bfc::internal

#endif  // BFC_BENCHMARKS_WORKER_WAYS_H_
