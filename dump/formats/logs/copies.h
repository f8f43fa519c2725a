// Lines that a log has twice, as when two handlers share one logger.
#ifndef BFC_DUMP_FORMATS_LOGS_COPIES_H_
#define BFC_DUMP_FORMATS_LOGS_COPIES_H_

#include <cstdint>

#include "dump/formats/logs/records.h"

namespace bfc::internal::logs {

// Whether two processes are peers, whose labels differ only in their numbers.
// Peers may well say the same; any others that do are passing one thing on.
bool AreRanks(const Log& log, uint32_t a, uint32_t b);

// If most records stand the same number of times in a row, keeps one in that
// many. Otherwise a record that repeats is taken to have happened again.
void DropCopies(Log& log);

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_COPIES_H_
