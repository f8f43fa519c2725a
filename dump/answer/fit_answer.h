// How much memory a history needs with each allocator, and which batch fits.
#ifndef BFC_DUMP_ANSWER_FIT_ANSWER_H_
#define BFC_DUMP_ANSWER_FIT_ANSWER_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/options.h"
#include "dump/analysis/batch.h"
#include "dump/answer/answer.h"
#include "dump/replay/fit.h"

namespace bfc {

struct FitQuestion {
  Options given;  // Its growth, if set, narrows the rows.
  bool names_policy = false;
  bool names_settings = false;  // Then `given` is the only row.
  bool all = false;             // Also the rows of no use to a PyTorch job.
  std::optional<uint64_t> within;
  std::optional<uint64_t> batch;  // That the history was recorded with.
};

struct FitAnswer {
  uint64_t peak_live_bytes = 0;
  // What the job's own allocator held, if the file has its state too.
  std::optional<uint64_t> recorded_pool_bytes;
  std::vector<Fit> fits;  // The family of the job's own allocator first.
  // For a snapshot, by a replay under its own settings.
  std::optional<uint64_t> matched_addresses;
  std::string summary;
  std::string how_to_use;

  // These are empty unless `within` was asked.
  std::optional<BatchEstimate> batch;
  std::string batch_summary;
  std::vector<std::string> assumptions;
};

// `job` has one trace, ready to replay, and that allocator's reports.
absl::StatusOr<FitAnswer> AskFit(
    const Answer& job, const FitQuestion& question,
    const std::function<void(double)>& on_progress);

// As it goes into PYTORCH_CUDA_ALLOC_CONF or BFC_CONF.
std::string SettingsOf(const Fit& fit);

}  // namespace bfc

#endif  // BFC_DUMP_ANSWER_FIT_ANSWER_H_
