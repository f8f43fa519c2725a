#ifndef BFC_DUMP_FORMATS_PARTS_CHECK_STATE_H_
#define BFC_DUMP_FORMATS_PARTS_CHECK_STATE_H_

#include <string_view>

#include "absl/status/status.h"
#include "allocator/state/state.h"

namespace bfc {

// Refuses a state that no allocator could be in. After it, code may rely on
// this: chunks and regions are in address order and do not overlap; no chunk is
// empty or smaller than its request; their sizes add up to less than 2^63; and
// if a complete state has regions, each chunk lies within one.
absl::Status CheckState(const State& state);

// Puts chunks and regions in address order.
void SortByAddress(State& state);

// "inconsistent state: `what`".
absl::Status InconsistentStateError(std::string_view what);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PARTS_CHECK_STATE_H_
