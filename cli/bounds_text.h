// How far the figures from a history can be trusted.
#ifndef BFC_CLI_BOUNDS_TEXT_H_
#define BFC_CLI_BOUNDS_TEXT_H_

#include <cstdint>
#include <string>

#include "dump/model/history.h"

namespace bfc::cli {

// What the history lacks, and the failures that the job survived. May be empty.
std::string BoundsCaveat(const History& history);

// For a snapshot that was replayed under its own settings.
std::string MatchText(uint64_t matched, uint64_t made);

}  // namespace bfc::cli

#endif  // BFC_CLI_BOUNDS_TEXT_H_
