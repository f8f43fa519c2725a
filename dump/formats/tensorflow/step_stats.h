// The allocation records of a session run with trace_level=FULL_TRACE.
#ifndef BFC_DUMP_FORMATS_TENSORFLOW_STEP_STATS_H_
#define BFC_DUMP_FORMATS_TENSORFLOW_STEP_STATS_H_

#include "absl/status/statusor.h"
#include "dump/model/contents.h"

namespace bfc {

class RunMetadata;  // proto/memory_log.pb.h
class StepStats;

// A history for each allocator.
absl::StatusOr<Contents> FromStepStats(const StepStats& stats);
absl::StatusOr<Contents> FromRunMetadata(const RunMetadata& metadata);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_TENSORFLOW_STEP_STATS_H_
