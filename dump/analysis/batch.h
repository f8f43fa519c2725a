// Which batch would fit: scales a history's activations, and replays it.
#ifndef BFC_DUMP_ANALYSIS_BATCH_H_
#define BFC_DUMP_ANALYSIS_BATCH_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "allocator/options.h"
#include "dump/model/history.h"

namespace bfc {

struct BatchEstimate {
  // By how much the batch can be multiplied: a replay at this factor ran. 0 if
  // no batch fits.
  double factor = 0;
  std::optional<uint64_t> batch;  // The largest, if the history's was given.
  uint64_t peak_bytes = 0;        // At that batch, or else that factor.
  uint64_t peak_without_batch_bytes = 0;
  bool died_in_first_step = false;
};

// `options` has the limit to fit in. Requires a labelled history that is ready
// to replay, and replays it about ten times. Empty if the history does not tell
// its activations.
absl::StatusOr<std::optional<BatchEstimate>> EstimateBatch(
    const History& history, const Options& options,
    std::optional<uint64_t> recorded_batch);

// The peak of what does not shrink with the batch. Needs no replay.
uint64_t PeakWithoutBatch(const History& history);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_BATCH_H_
