// The formats that `bfc convert` writes, and what each cannot hold.
#ifndef BFC_CLI_CONVERSION_H_
#define BFC_CLI_CONVERSION_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "allocator/state/state.h"
#include "dump/model/history.h"

namespace bfc::cli {

enum class Target : uint8_t { kTrace, kChrome, kMiniMalloc, kDump };

struct Conversion {
  std::string output;
  std::string_view format;  // As --to spells it.
  std::string summary;      // What was written, for a person.
  std::vector<std::string> losses;
};

// Noun phrases, such as "the allocator's name". Only what the source has.
std::vector<std::string> LossesOf(const History& history, Target target);
std::vector<std::string> LossesOf(const State& state);

}  // namespace bfc::cli

#endif  // BFC_CLI_CONVERSION_H_
