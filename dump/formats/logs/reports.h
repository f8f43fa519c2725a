// Gathers a log's records into one state for each failure.
#ifndef BFC_DUMP_FORMATS_LOGS_REPORTS_H_
#define BFC_DUMP_FORMATS_LOGS_REPORTS_H_

#include "absl/status/status.h"
#include "dump/formats/logs/records.h"
#include "dump/model/contents.h"

namespace bfc::internal::logs {

// Appends states, in the order in which the failures begin, and notes. Requires
// that IdentifyWriters() has run.
absl::Status AddReports(const Log& log, Contents& contents);

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_REPORTS_H_
