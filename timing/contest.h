// Times several allocators on one script, in one process and on one thread.
#ifndef BFC_TIMING_CONTEST_H_
#define BFC_TIMING_CONTEST_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "timing/library.h"
#include "timing/script.h"

namespace bfc::internal {

struct Contestant {
  Library library;
  std::string options;
};

struct Timing {
  double median_nanos = 0;  // Per step: the median of the rounds' means.
  double tail_nanos = 0;    // The 99.9th percentile of single steps.
  std::optional<uint64_t> peak_pool_bytes;
};

// The contestants take turns, so that a slow spell of the machine hits them
// all. One that fails drops out. `on_progress` hears the share that is done.
std::vector<absl::StatusOr<Timing>> RunContest(
    const std::vector<Contestant>& contestants, const Script& script,
    const std::function<void(double)>& on_progress);

}  // namespace bfc::internal

#endif  // BFC_TIMING_CONTEST_H_
