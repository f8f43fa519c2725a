// The answer of `bfc fit`, before it is worded.
#ifndef BFC_CLI_FIT_ANSWER_H_
#define BFC_CLI_FIT_ANSWER_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "dump/analysis/batch.h"
#include "dump/replay/fit.h"

namespace bfc::cli {

struct FitAnswer {
  uint64_t peak_live_bytes = 0;
  // What the job's own allocator held, if the file has its state too.
  std::optional<uint64_t> recorded_pool_bytes;
  // bfc's and TensorFlow's rows, then PyTorch's with the job's own first.
  std::vector<Fit> fits;
  // For a snapshot, by a replay under its own settings.
  std::optional<uint64_t> matched_addresses;
  std::optional<BatchEstimate> batch;  // If --within asked for it.
};

}  // namespace bfc::cli

#endif  // BFC_CLI_FIT_ANSWER_H_
