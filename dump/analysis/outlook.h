// What a job that died would have needed next.
#ifndef BFC_DUMP_ANALYSIS_OUTLOOK_H_
#define BFC_DUMP_ANALYSIS_OUTLOOK_H_

#include <cstdint>
#include <optional>

#include "dump/model/history.h"

namespace bfc {

// How far the live bytes would have risen beyond the fatal request before its
// step ended. It is an estimate: the rise after the same request in an earlier
// step, scaled by the sizes of the two requests. Empty if the job did not die,
// or no earlier step has that request.
std::optional<uint64_t> LikelyMoreBytes(const History& history);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_OUTLOOK_H_
