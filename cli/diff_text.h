// The difference between two states, for a person.
#ifndef BFC_CLI_DIFF_TEXT_H_
#define BFC_CLI_DIFF_TEXT_H_

#include <optional>
#include <string>

#include "allocator/state/state.h"
#include "dump/analysis/diff.h"

namespace bfc::cli {

// "grew by 1.50 GiB", "shrank by about 3.00 MiB", "did not change".
std::string GrowthPhrase(InUseGrowth growth);

std::string DiffText(const State& before, const State& after,
                     const std::optional<ChunkDiff>& diff);

}  // namespace bfc::cli

#endif  // BFC_CLI_DIFF_TEXT_H_
