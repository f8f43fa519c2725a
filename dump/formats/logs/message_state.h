// From the fields of a short message to the state that it tells of.
#ifndef BFC_DUMP_FORMATS_LOGS_MESSAGE_STATE_H_
#define BFC_DUMP_FORMATS_LOGS_MESSAGE_STATE_H_

#include "allocator/state/circumstances.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/pattern.h"
#include "dump/formats/logs/wordings.h"

namespace bfc::internal::logs {

State StateOf(const Wording& wording, Match match);

// `table` is a match of kBufferTable.
void AddBuffers(const Match& table, Circumstances& told);

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_MESSAGE_STATE_H_
