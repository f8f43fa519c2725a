#include "cli/answer_json.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "cli/conversion.h"
#include "cli/json.h"
#include "dump/analysis/diff.h"
#include "dump/answer/answer.h"
#include "dump/answer/fit_answer.h"
#include "dump/replay/replay.h"

namespace bfc::cli {
namespace {

Json TotalsJson(const State& state) {
  const Figures figures = FiguresOf(state);
  return {{"allocator_name", OrNull(state.allocator_name)},
          {"complete", state.complete},
          {"bytes_in_use", Exact(figures.bytes_in_use)},
          {"free_bytes", Exact(figures.free_bytes)},
          {"largest_free_bytes", Exact(figures.largest_free_bytes)},
          {"padding_bytes", Exact(figures.padding_bytes)},
          {"limit_bytes", Exact(figures.limit_bytes)}};
}

template <typename Key>
Json ChangeJson(const char* key, Json value, const Change<Key>& change) {
  return {{key, std::move(value)},
          {"growth_bytes", change.growth()},
          {"count_before", change.before.chunks},
          {"count_after", change.after.chunks},
          {"bytes_before", change.before.bytes},
          {"bytes_after", change.after.bytes},
          {"bytes_stayed", change.stayed.bytes}};
}

Json StayedJson(const State& after, const ChunkDiff& diff) {
  const auto chunk_json = [&after](const Chunk& chunk) -> Json {
    return {{"address", chunk.address},
            {"size", chunk.size},
            {"op_name", Name(after.names[chunk.op_name])}};
  };
  return {{"count", diff.stayed.chunks},
          {"bytes", diff.stayed.bytes},
          {"largest", List(diff.stayed_chunks, chunk_json, kMostHolders)}};
}

}  // namespace

void PrintAnswerJson(const Answer& answer, std::optional<size_t> top) {
  PrintJson(AnswerJson(answer, top.value_or(kMostHolders)));
}

void PrintReplayJson(const Answer& job, const ReplayResult& result) {
  PrintJson(ReplayJson(job, result));
}

void PrintFitJson(const Answer& job, const FitAnswer& answer) {
  PrintJson(FitJson(job, answer));
}

void PrintDiffJson(const State& before, const State& after,
                   const std::optional<ChunkDiff>& diff,
                   std::optional<bool> gate_failed) {
  const std::optional<InUseGrowth> growth = GrowthBetween(before, after);
  const bool is_exact = growth && growth->least == growth->most;
  const auto of_operator = [](const Change<std::string>& change) {
    return ChangeJson("op_name", Name(change.key), change);
  };
  const auto of_size = [](const Change<uint64_t>& change) {
    return ChangeJson("size", change.key, change);
  };
  PrintJson(
      {{"before", TotalsJson(before)},
       {"after", TotalsJson(after)},
       {"growth_bytes", is_exact ? Json(growth->least) : Json()},
       {"gate_failed", OrNull(gate_failed)},
       {"by_operator", diff ? List(diff->by_operator, of_operator) : Json()},
       {"by_size", diff ? List(diff->by_size, of_size) : Json()},
       {"stayed", diff ? StayedJson(after, *diff) : Json()}});
}

void PrintConversionJson(const Conversion& conversion) {
  PrintJson({{"output", conversion.output},
             {"format", conversion.format},
             {"lost", conversion.losses}});
}

}  // namespace bfc::cli
