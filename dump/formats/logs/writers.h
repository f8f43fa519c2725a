// Decides which process and thread wrote each record.
//
// Prefixes are not clean: a progress bar, prose or a cut can spoil any of them.
// The processes of one job are labelled alike, so only prefixes of the
// commonest form name a process. Other records are strays.
#ifndef BFC_DUMP_FORMATS_LOGS_WRITERS_H_
#define BFC_DUMP_FORMATS_LOGS_WRITERS_H_

#include "dump/formats/logs/records.h"

namespace bfc::internal::logs {

// Leaves one entry in `log.processes` for each process, with an empty label if
// there is only one, and puts the records oldest first.
void IdentifyWriters(Log& log);

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_WRITERS_H_
