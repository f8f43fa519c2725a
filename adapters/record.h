#ifndef BFC_ADAPTERS_RECORD_H_
#define BFC_ADAPTERS_RECORD_H_

#include <string>

#include "absl/status/status.h"
#include "allocator/allocator.h"

namespace bfc::internal {

// What the option `record` does: traces the allocator until it is destroyed, or
// the process exits. A path that the process is writing already, or with
// `keep_earlier` has written, gets a number: trace.2.csv.
absl::Status RecordForLife(Allocator& allocator, const std::string& path,
                           bool keep_earlier);

}  // namespace bfc::internal

#endif  // BFC_ADAPTERS_RECORD_H_
