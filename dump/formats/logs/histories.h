// Turns __LOG_MEMORY__ records into a history for each allocator.
#ifndef BFC_DUMP_FORMATS_LOGS_HISTORIES_H_
#define BFC_DUMP_FORMATS_LOGS_HISTORIES_H_

#include "absl/status/status.h"
#include "dump/formats/logs/records.h"
#include "dump/model/contents.h"

namespace bfc::internal::logs {

// Requires that IdentifyWriters() has run.
absl::Status AddHistories(const Log& log, Contents& contents);

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_HISTORIES_H_
