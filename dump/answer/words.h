// Small pieces of wording that several answers share.
#ifndef BFC_DUMP_ANSWER_WORDS_H_
#define BFC_DUMP_ANSWER_WORDS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dump/model/history.h"

namespace bfc {

// "12,345"; "1 chunk" and "2 chunks"; "4.2%"; "a, b and c".
std::string WithCommas(uint64_t number);
std::string Counted(uint64_t number, std::string_view noun);
std::string Percent(uint64_t part, uint64_t whole);
std::string Listed(std::vector<std::string> items);
// Empty for 0.
std::string SizeIfAny(uint64_t bytes);

// What the history lacks, and the failures that the job survived. May be empty.
std::string BoundsCaveat(const History& history);

// For a snapshot that was replayed under its own settings.
std::string MatchText(uint64_t matched, uint64_t made);

}  // namespace bfc

#endif  // BFC_DUMP_ANSWER_WORDS_H_
