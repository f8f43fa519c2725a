// What analyze, replay and fit print under --json. docs/commands.md lists the
// keys, which are promised for good.
#ifndef BFC_CLI_ANSWER_JSON_H_
#define BFC_CLI_ANSWER_JSON_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "cli/analysis.h"
#include "dump/fit.h"
#include "dump/history.h"
#include "dump/replay.h"

namespace bfc::cli {

void PrintAnalysisJson(const Analysis& analysis);
void PrintReplayJson(const History& history, const ReplayResult& result,
                     const std::optional<Report>& failure);
void PrintFitJson(const History& history, const std::vector<Fit>& fits,
                  std::optional<uint64_t> recorded_pool);

}  // namespace bfc::cli

#endif  // BFC_CLI_ANSWER_JSON_H_
