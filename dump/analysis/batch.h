// Which batch would fit: scales a history's activations, and replays it.
#ifndef BFC_DUMP_ANALYSIS_BATCH_H_
#define BFC_DUMP_ANALYSIS_BATCH_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/options.h"
#include "dump/model/history.h"

namespace bfc {

struct BatchEstimate {
  // By how much the batch can be multiplied: a replay at this factor ran. 0 if
  // no batch fits; empty if the history does not tell its activations.
  std::optional<double> factor;
  std::string headline;
  std::vector<std::string> assumptions;
};

// `options` has the limit to fit in. Requires a labelled history that is ready
// to replay. Replays it about ten times.
absl::StatusOr<BatchEstimate> EstimateBatch(const History& history,
                                            const Options& options);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_BATCH_H_
