// A history as Chrome trace JSON, which Perfetto opens: a counter of the live
// bytes, a slice for each buffer under its operator, and a slice for each step.
// Time counts events, one to a microsecond.
#ifndef BFC_DUMP_FORMATS_PERFETTO_H_
#define BFC_DUMP_FORMATS_PERFETTO_H_

#include <string>

#include "absl/status/status.h"
#include "dump/model/history.h"

namespace bfc {

// Each allocation and free is also a "[memory]" event as in PyTorch's profiles,
// so that bfc and other tools for those can read the file.
absl::Status WriteChromeTrace(const History& history, const std::string& path);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PERFETTO_H_
