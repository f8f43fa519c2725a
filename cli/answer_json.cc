#include "cli/answer_json.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "allocator/base/pytorch_conf.h"
#include "allocator/options.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "cli/analysis.h"
#include "cli/conversion.h"
#include "cli/json.h"
#include "dump/analysis/account.h"
#include "dump/analysis/diff.h"
#include "dump/analysis/explain_history.h"
#include "dump/analysis/explain_state.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/leaks.h"
#include "dump/analysis/outlook.h"
#include "dump/analysis/stack_names.h"
#include "dump/model/history.h"
#include "dump/replay/fit.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"

namespace bfc::cli {
namespace {

constexpr size_t kMostHolders = 20;

template <typename T, typename ToJson>
Json List(const std::vector<T>& items, ToJson to_json,
          size_t most = std::numeric_limits<size_t>::max()) {
  Json list = Json::array();
  for (size_t i = 0; i < std::min(items.size(), most); ++i) {
    list.push_back(to_json(items[i]));
  }
  return list;
}

Json If(bool known, Json value) { return known ? std::move(value) : Json(); }

Json Name(const std::string& name) { return If(!name.empty(), name); }

// A rounded or bounded figure is no exact answer.
Json Exact(const std::optional<ByteRange>& range) {
  return range && range->exact() ? Json(range->low) : Json();
}

// The name goes under `key`.
Json HoldingList(const std::vector<Holding>& holdings, const char* key,
                 size_t top) {
  const auto to_json = [key](const Holding& held) -> Json {
    return {
        {key, Name(held.name)}, {"count", held.count}, {"bytes", held.bytes}};
  };
  return List(holdings, to_json, top);
}

void AddHolders(const Holders& holders, size_t top, Json& object) {
  Json& kinds = object["kinds"];
  for (const KindHolding& held : holders.kinds) {
    kinds[std::string(KindName(held.kind))] = held.bytes;
  }
  object["leaked_bytes"] = holders.leaked_bytes;
  object["holders_by_line"] = List(
      holders.by_line,
      [top](const LineHolding& held) -> Json {
        return {{"line", held.line},
                {"file", held.file},
                {"function", held.function},
                {"count", held.count},
                {"bytes", held.bytes},
                {"calls", HoldingList(held.calls, "call", top)}};
      },
      top);
  object["holders_by_module"] = HoldingList(holders.by_module, "module", top);
  object["holders_by_operator"] =
      HoldingList(holders.by_operator, "op_name", top);
  object["holders_by_size"] = List(
      holders.by_size,
      [](const SizeHolding& held) -> Json {
        return {{"size", held.size},
                {"count", held.count},
                {"bytes", held.bytes()}};
      },
      top);
}

Json BlockersJson(const State& state, const Blockers& blockers) {
  Json chunks = Json::array();
  for (size_t i = blockers.begin; i < blockers.end; ++i) {
    const Chunk& chunk = state.chunks[i];
    if (!chunk.in_use) continue;
    const bool has_step =
        chunk.step_id != 0 || state.framework == Framework::kBfc;
    chunks.push_back(
        {{"address", chunk.address},
         {"size", chunk.size},
         {"op_name", Name(state.names[chunk.op_name])},
         {"step_id", If(has_step, static_cast<int64_t>(chunk.step_id))}});
  }
  return {{"address", state.chunks[blockers.begin].address},
          {"run_bytes", blockers.run_bytes},
          {"live_bytes", blockers.live_bytes},
          {"chunks", std::move(chunks)}};
}

Json AccountRowJson(const Account::Row& row) {
  return {{"part", PartName(row.part)},
          {"label", row.label},
          {"least_bytes", row.bytes.low},
          {"most_bytes", row.bytes.high},
          {"percent",
           If(row.permille.has_value(), row.permille.value_or(0) / 10.0)}};
}

Json ReportJson(const Report& report, size_t top = kMostHolders) {
  const State& state = report.state;
  const StateExplanation& explanation = report.explanation;
  const Figures& figures = explanation.figures;
  Json object = {
      {"file", report.file},
      {"report", report.number},
      {"allocator_name", OrNull(state.allocator_name)},
      {"origin", Name(state.origin)},
      {"complete", state.complete},
      {"chunks",
       If(state.complete, state.chunks.size() + report.forgotten_chunks)},
      {"bytes_in_use", Exact(figures.bytes_in_use)},
      {"free_bytes", Exact(figures.free_bytes)},
      {"largest_free_bytes", Exact(figures.largest_free_bytes)},
      {"padding_bytes", Exact(figures.padding_bytes)},
      {"pending_chunks", If(state.complete, explanation.pending_chunks)},
      {"pending_bytes", If(state.complete, explanation.pending_bytes)},
      {"failed_request_bytes", Exact(figures.failed_request_bytes)},
      {"failed_op_name", Name(state.failed_op_name)},
      {"limit_bytes", Exact(figures.limit_bytes)},
      {"verdict", VerdictName(explanation.verdict)},
      {"cause",
       explanation.cause ? Json(CauseName(*explanation.cause)) : Json()},
      {"must_shrink", OrNull(explanation.must_shrink)},
      {"about_in_use_bytes", OrNull(explanation.about.in_use)},
      {"about_free_bytes", OrNull(explanation.about.free)},
      {"about_request_bytes", OrNull(explanation.about.request)},
      {"about_limit_bytes", OrNull(explanation.about.limit)},
      {"about_device_free_bytes", OrNull(explanation.about.device_free)},
      {"about_outside_bytes", OrNull(explanation.about.outside)},
      {"account", List(explanation.account.rows, AccountRowJson)},
      {"remarks", explanation.account.remarks},
      {"headline", explanation.headline},
      {"advice", explanation.advice},
      {"blockers", explanation.blockers
                       ? BlockersJson(state, *explanation.blockers)
                       : Json()},
      {"holes", List(explanation.holes,
                     [](const HoleBin& bin) -> Json {
                       return {{"bin", bin.bin},
                               {"count", bin.count},
                               {"bytes", bin.bytes}};
                     })},
  };
  AddHolders(explanation.holders, top, object);
  return object;
}

Json LeakJson(const Leak& leak) {
  return {{"op_name", Name(leak.name)},
          {"line", Name(leak.line)},
          {"first_step", leak.first_step},
          {"last_step", leak.last_step},
          {"bytes_per_step", leak.bytes_per_step},
          {"live_bytes", leak.last_bytes}};
}

Json TraceJson(const Trace& trace, size_t top) {
  const History& history = trace.history;
  const HistoryExplanation& explanation = trace.explanation;
  const bool has_frees = !history.frees_unknown;
  Json object = {
      {"file", trace.file},
      {"allocator_name", OrNull(history.allocator_name)},
      {"allocations", explanation.allocations},
      {"frees", If(has_frees, explanation.frees)},
      {"peak_live_bytes", If(has_frees, explanation.peak_of_new_buffers)},
      {"live_at_start_bytes",
       If(!history.hides_live_at_start, explanation.live_at_start_bytes)},
      {"peak_total_bytes", If(has_frees, explanation.peak.bytes)},
      {"peak_step", If(has_frees && history.has_steps, explanation.peak.step)},
      {"lower_bound", history.lower_bound()},
      {"recorded_failures", history.failures.size()},
      {"headline", explanation.headline},
      {"advice", explanation.advice},
      {"leaks", List(explanation.leaks, LeakJson)},
  };
  AddHolders(has_frees ? explanation.holders : Holders(), top, object);
  return object;
}

Json FitJson(const Fit& fit, uint64_t steps) {
  return {
      {"policy", PolicyName(fit.policy)},
      {"growth", GrowthName(fit.growth)},
      {"pytorch_conf", OrNull(fit.pytorch_conf)},
      {"limit_bytes", fit.limit_bytes},
      {"card_bytes", OrNull(fit.card_bytes)},
      {"unlimited_pool_bytes", OrNull(fit.unlimited_pool_bytes)},
      {"paging", List(fit.paging_costs,
                      [steps](const PagingCost& cost) -> Json {
                        const double per_step =
                            static_cast<double>(cost.pages_moved) /
                            static_cast<double>(std::max<uint64_t>(steps, 1));
                        return {
                            {"limit_bytes", cost.limit_bytes},
                            {"page_size", cost.page_size},
                            {"pages_moved", cost.pages_moved},
                            {"pages_moved_per_step", If(steps != 0, per_step)}};
                      })},
  };
}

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

void PrintAnalysisJson(const Analysis& analysis, std::optional<size_t> top) {
  const size_t most = top.value_or(kMostHolders);
  PrintJson({{"reports", List(analysis.reports,
                              [most](const Report& report) {
                                return ReportJson(report, most);
                              })},
             {"traces", List(analysis.traces,
                             [most](const Trace& trace) {
                               return TraceJson(trace, most);
                             })},
             {"notes", List(analysis.notes, [](const Note& note) -> Json {
                return {{"file", note.file}, {"text", note.text}};
              })}});
}

void PrintReplayJson(const History& history, const ReplayResult& result,
                     const std::optional<Report>& failure) {
  Json reports = Json::array();
  if (failure) reports.push_back(ReportJson(*failure));
  PrintJson({
      {"policy", PolicyName(result.options.policy)},
      {"growth", GrowthName(*result.options.growth)},
      {"pytorch_conf", If(result.options.policy == Policy::kPyTorch,
                          FormatPyTorchConf(ConfOf(result.options)))},
      {"limit_bytes", result.stats.limit_bytes},
      {"allocations", result.stats.allocations},
      {"frees", result.stats.frees},
      {"failed_allocations", result.stats.failed_allocations},
      {"peak_live_bytes", result.stats.peak_requested_bytes},
      {"peak_in_use_bytes", result.stats.peak_bytes_in_use},
      {"peak_pool_bytes", result.stats.peak_pool_bytes},
      {"pages_moved", result.stats.pages_moved},
      {"matched_addresses", OrNull(result.matched_addresses)},
      {"recorded_failures", history.failures.size()},
      {"lower_bound", history.lower_bound()},
      {"reports", std::move(reports)},
  });
}

void PrintFitJson(const History& history, const FitAnswer& answer) {
  const uint64_t steps = CountSteps(history);
  PrintJson({
      {"peak_live_bytes", answer.peak_live_bytes},
      {"recorded_pool_bytes", OrNull(answer.recorded_pool_bytes)},
      {"matched_addresses", OrNull(answer.matched_addresses)},
      {"likely_more_bytes", OrNull(LikelyMoreBytes(history))},
      {"lower_bound", history.lower_bound()},
      {"batch_factor", answer.batch ? OrNull(answer.batch->factor) : Json()},
      {"fits", List(answer.fits,
                    [steps](const Fit& fit) { return FitJson(fit, steps); })},
  });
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
