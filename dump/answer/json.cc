#include "dump/answer/json.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "allocator/base/pytorch_conf.h"
#include "allocator/options.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/analysis/account.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/leaks.h"
#include "dump/analysis/outlook.h"
#include "dump/analysis/stack_names.h"
#include "dump/answer/answer.h"
#include "dump/answer/explain.h"
#include "dump/answer/fit_answer.h"
#include "dump/model/history.h"
#include "dump/replay/fit.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"

namespace bfc {
namespace {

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

Json LeakJson(const Leak& leak) {
  return {{"op_name", Name(leak.name)},
          {"line", Name(leak.line)},
          {"first_step", leak.first_step},
          {"last_step", leak.last_step},
          {"bytes_per_step", leak.bytes_per_step},
          {"live_bytes", leak.last_bytes}};
}

Json RowJson(const Fit& fit, uint64_t steps) {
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

void AddWords(const Conclusion& conclusion, Json& object) {
  object["headline"] = conclusion.headline;
  object["advice"] = conclusion.advice;
  object["ruled_out"] = Name(conclusion.ruled_out);
  object["trials"] = List(conclusion.trials, [](const Trial& trial) -> Json {
    return {{"change", trial.change},
            {"runs", OrNull(trial.runs)},
            {"smallest_limit_bytes", OrNull(trial.smallest_limit_bytes)}};
  });
}

// What `analyze` says of the job, after a command's own keys.
Json WithJob(Json object, const Answer& job) {
  AddWords(LeadOf(job), object);
  object.update(AnswerJson(job));
  return object;
}

}  // namespace

Json ReportJson(const State& state, const StateExplanation& explanation,
                size_t top) {
  const Figures& figures = explanation.figures;
  Json object = {
      {"allocator_name", OrNull(state.allocator_name)},
      {"origin", Name(state.origin)},
      {"complete", state.complete},
      {"chunks", If(state.complete, state.chunks.size())},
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
      {"failed_in", Name(explanation.failed_in)},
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
  AddWords(explanation, object);
  AddHolders(explanation.holders, top, object);
  return object;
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
      {"smallest_limit_bytes", OrNull(explanation.smallest_limit_bytes)},
      {"leaks", List(explanation.leaks, LeakJson)},
  };
  AddWords(explanation, object);
  AddHolders(has_frees ? explanation.holders : Holders(), top, object);
  return object;
}

Json AnswerJson(const Answer& answer, size_t top) {
  const auto report_json = [top](const Report& report) {
    Json object = {{"file", report.file}, {"report", report.number}};
    object.update(ReportJson(report.state, report.explanation, top));
    if (report.state.complete) {
      object["chunks"] = report.state.chunks.size() + report.forgotten_chunks;
    }
    return object;
  };
  const auto trace_json = [top](const Trace& trace) {
    return TraceJson(trace, top);
  };
  return {{"reports", List(answer.reports, report_json)},
          {"traces", List(answer.traces, trace_json)},
          {"notes", List(answer.notes, [](const Note& note) -> Json {
             return {{"file", note.file}, {"text", note.text}};
           })}};
}

Json ReplayJson(const Answer& job, const ReplayResult& result) {
  const History& history = job.traces[0].history;
  Json object = {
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
  };
  return WithJob(std::move(object), job);
}

Json FitJson(const Answer& job, const FitAnswer& answer) {
  const History& history = job.traces[0].history;
  const uint64_t steps = job.traces[0].explanation.steps;
  Json object = {
      {"peak_live_bytes", answer.peak_live_bytes},
      {"recorded_pool_bytes", OrNull(answer.recorded_pool_bytes)},
      {"matched_addresses", OrNull(answer.matched_addresses)},
      {"likely_more_bytes", OrNull(LikelyMoreBytes(history))},
      {"lower_bound", history.lower_bound()},
      {"batch_factor", answer.batch ? Json(answer.batch->factor) : Json()},
      {"batch", answer.batch ? OrNull(answer.batch->batch) : Json()},
      {"fits", List(answer.fits,
                    [steps](const Fit& fit) { return RowJson(fit, steps); })},
  };
  return WithJob(std::move(object), job);
}

}  // namespace bfc
