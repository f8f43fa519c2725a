// What the commands print under --json. docs/commands.md lists the
// keys, which are promised for good.
#ifndef BFC_CLI_ANSWER_JSON_H_
#define BFC_CLI_ANSWER_JSON_H_

#include <cstddef>
#include <optional>

#include "allocator/state/state.h"
#include "cli/conversion.h"
#include "dump/analysis/diff.h"
#include "dump/answer/answer.h"
#include "dump/answer/fit_answer.h"
#include "dump/replay/replay.h"

namespace bfc::cli {

// `top` is how many holders each list may have.
void PrintAnswerJson(const Answer& answer, std::optional<size_t> top);
void PrintReplayJson(const Answer& job, const ReplayResult& result);
void PrintFitJson(const Answer& job, const FitAnswer& answer);
// `gate_failed` is empty if no gate was asked for.
void PrintDiffJson(const State& before, const State& after,
                   const std::optional<ChunkDiff>& diff,
                   std::optional<bool> gate_failed);
void PrintConversionJson(const Conversion& conversion);

}  // namespace bfc::cli

#endif  // BFC_CLI_ANSWER_JSON_H_
