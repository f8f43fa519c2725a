#include "dump/view/payload.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "allocator/state/provenance.h"
#include "allocator/state/verdict.h"
#include "dump/analysis/account.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/modules.h"
#include "dump/analysis/stack_names.h"
#include "dump/answer/answer.h"
#include "dump/answer/json.h"
#include "dump/view/owners.h"
#include "dump/view/state_map.h"
#include "nlohmann/json.hpp"

namespace bfc::view {
namespace {

// Its objects, unlike the answer's, do not copy their long lists as they grow.
using Json = nlohmann::json;

// The command's own JSON, with what only a page needs laid over it.
Json Over(const bfc::Json& answer, Json drawing) {
  Json object = answer;
  // Pages get passed around, so folders are left out.
  object.erase("file");
  for (Json& line : object["holders_by_line"]) line.erase("file");
  for (auto& [key, value] : drawing.items()) object[key] = std::move(value);
  return object;
}

// Long lists go by column, which parses and compresses better than by row.
template <typename Row, typename Field>
Json Column(const std::vector<Row>& rows, Field field) {
  Json::array_t column;
  column.reserve(rows.size());
  for (const Row& row : rows) column.emplace_back(std::invoke(field, row));
  return column;
}

Json ExtentColumns(const std::vector<Extent>& extents) {
  return {{"region", Column(extents, &Extent::region)},
          {"offset", Column(extents, &Extent::offset)},
          {"size", Column(extents, &Extent::size)}};
}

Json SpanColumns(const std::vector<Span>& spans) {
  std::vector<Extent> extents(spans.size());
  std::ranges::transform(spans, extents.begin(), &Span::extent);
  Json columns = ExtentColumns(extents);
  columns["from"] = Column(spans, &Span::from);
  columns["until"] = Column(spans, &Span::until);
  return columns;
}

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json RangeJson(const std::optional<ByteRange>& range) {
  return range ? Json::array({range->low, range->high}) : Json();
}

Json RegionsJson(const std::vector<Region>& regions,
                 const std::vector<bool>& guessed = {}) {
  Json list = Json::array();
  for (size_t i = 0; i < regions.size(); ++i) {
    list.push_back({{"address", absl::StrCat(regions[i].address)},
                    {"size", regions[i].size},
                    {"guessed", i < guessed.size() && guessed[i]}});
  }
  return list;
}

Json OwnersJson(const Owners& owners, const std::vector<std::string>& names,
                const Stacks* known_stacks, const Holders& holders) {
  const Stacks none;
  const Stacks& stacks = known_stacks != nullptr ? *known_stacks : none;
  std::vector<uint32_t> used;
  for (const Owner& owner : owners.list())
    used.push_back(owner.provenance.stack);
  const std::vector<std::string> modules = ModuleNames(stacks, used);
  Json list = Json::array();
  for (size_t i = 0; i < used.size(); ++i) {
    const auto& [name, provenance] = owners.list()[i];
    const Site site = SiteOf(stacks, provenance.stack);
    list.push_back(
        {{"operator", names[name]},
         {"kind", holders.kinds.empty() ? "" : KindName(provenance.kind)},
         {"leaked", provenance.leaked},
         {"line", site.line},
         {"call", site.call},
         {"module", modules[i]},
         {"stack", provenance.stack}});
  }
  const auto& [frames, calls] = stacks;
  return {{"list", std::move(list)},
          {"kinds",
           Column(holders.kinds,
                  [](const KindHolding& held) { return KindName(held.kind); })},
          {"hint", holders.kinds_hint},
          {"frames",
           {{"label", Column(frames, FrameLabel)},
            {"isUsers", Column(frames,
                               [](const Frame& frame) {
                                 return frame.code == Frame::Code::kUser;
                               })}}},
          {"calls",
           {{"caller", Column(calls, &Stacks::Call::caller)},
            {"frame", Column(calls, &Stacks::Call::frame)}}}};
}

Json KindDetailsJson(const Holders& holders) {
  Json details = Json::array();
  for (const KindHolding& held : holders.kinds) {
    if (!held.detail.empty())
      details.push_back(Json::array({KindLabel(held.kind), held.detail}));
  }
  return details;
}

Json AccountJson(const Account& account) {
  return {{"title", account.title},
          {"rows", Column(account.rows,
                          [](const Account::Row& row) {
                            return Json{{"part", PartName(row.part)},
                                        {"label", row.label},
                                        {"bytes", RangeJson(row.bytes)},
                                        {"permille", OrNull(row.permille)},
                                        {"detail", row.detail}};
                          })},
          {"remarks", account.remarks}};
}

Json FiguresJson(const Figures& figures) {
  return {
      {"inUse", RangeJson(figures.bytes_in_use)},
      {"largestFree", RangeJson(figures.largest_free_bytes)},
      {"largestUsable", figures.usable_hole_bytes == figures.largest_free_bytes
                            ? Json()
                            : RangeJson(figures.usable_hole_bytes)},
      {"padding", RangeJson(figures.padding_bytes)},
      {"limit", RangeJson(figures.limit_bytes)},
      {"request", RangeJson(figures.failed_request_bytes)}};
}

Json ListedJson(const ListedBuffers& listed) {
  return {{"size", RangeJson(listed.size)},
          {"count", listed.count},
          {"shape", listed.shape},
          {"operator", listed.op_name},
          {"line", listed.line}};
}

// A state does not say whose each hole is. But one that would hold the failed
// request, and is larger than any that it could use, was out of its reach.
const char* KindOf(const Chunk& chunk, const Figures& figures) {
  if (chunk.in_use) return "used";
  if (chunk.pending()) return "pending";
  const auto& request = figures.failed_request_bytes;
  const auto& usable = figures.usable_hole_bytes;
  if (!request || !usable || chunk.size < request->high ||
      chunk.size <= usable->high) {
    return "free";
  }
  const auto& others = figures.other_stream_hole_bytes;
  return others && chunk.size <= others->high ? "other-stream" : "other-pool";
}

Json ChunksJson(const State& state, const Figures& figures, const StateMap& map,
                Owners& owners) {
  Json chunks = ExtentColumns(map.chunks);
  chunks["requested"] = Column(state.chunks, &Chunk::requested_size);
  chunks["owner"] = Column(state.chunks, [&owners](const Chunk& chunk) {
    return chunk.in_use ? owners.IndexOf({chunk.op_name, chunk.provenance}) : 0;
  });
  chunks["kind"] = Column(state.chunks, [&figures](const Chunk& chunk) {
    return KindOf(chunk, figures);
  });
  chunks["step"] = Column(state.chunks, [](const Chunk& chunk) {
    const bool known = chunk.in_use && chunk.step_id != 0;
    return known ? Json(absl::StrCat(chunk.step_id)) : Json();
  });
  return chunks;
}

Json StateJson(size_t number, const State& state,
               const std::vector<Region>& regions,
               const StateExplanation& explanation) {
  const StateMap map = MapState(state, regions);
  Owners owners;
  Json chunks = ChunksJson(state, explanation.figures, map, owners);
  std::vector<size_t> blockers;
  Json site;
  if (const std::optional<Blockers>& run = explanation.blockers) {
    for (size_t i = run->begin; i < run->end; ++i) {
      if (state.chunks[i].in_use) blockers.push_back(i);
    }
    site = {{"region", map.chunks[run->begin].region},
            {"offset", map.chunks[run->begin].offset},
            {"size", explanation.figures.failed_request_bytes->high}};
  }
  Json drawing = {
      {"number", number},
      {"origin", state.origin},
      {"allocator", OrNull(state.allocator_name)},
      {"label", explanation.label},
      {"title", explanation.title},
      {"figures", FiguresJson(explanation.figures)},
      {"account", AccountJson(explanation.account)},
      {"failedOperator", state.failed_op_name},
      {"failedLine",
       state.stacks ? SiteOf(*state.stacks, state.failed_stack).line : ""},
      {"kindDetails", KindDetailsJson(explanation.holders)},
      {"owners", OwnersJson(owners, state.names, state.stacks.get(),
                            explanation.holders)},
      {"regions", RegionsJson(map.regions, map.guessed)},
      {"chunks", std::move(chunks)},
      {"listed", Column(state.circumstances.listed_buffers, ListedJson)},
      {"blockers", blockers},
      {"aboutBlockers", explanation.in_the_way},
      {"site", site}};
  return Over(ReportJson(state, explanation), std::move(drawing));
}

Json RunJson(const History& history, const ExplainedRun& explained) {
  const Run& run = explained.run;
  const Stats& stats = run.result.stats;
  std::vector<uint64_t> padding(run.placed.size());
  for (size_t i = 0; i < padding.size(); ++i) {
    padding[i] = run.placed[i].size - history.buffers[i].bytes;
  }
  if (history.fatal_event && padding.size() == history.buffers.size()) {
    padding.back() = 0;
  }
  return {
      {"options", explained.options},
      {"outcome", explained.outcome},
      {"peaks",
       {{"inUse", stats.peak_bytes_in_use}, {"held", stats.peak_pool_bytes}}},
      {"limit", run.limited ? Json(*run.result.options.limit) : Json()},
      {"end", run.end},
      {"regions", RegionsJson(run.regions)},
      {"placed",
       {{"region", Column(run.placed, &Extent::region)},
        {"offset", Column(run.placed, &Extent::offset)},
        {"padding", padding}}},
      {"held", SpanColumns(run.held)},
      {"pending", SpanColumns(run.pending)},
      {"failure", explained.failure
                      ? StateJson(1, run.result.state, run.last_regions,
                                  *explained.failure)
                      : Json()}};
}

// Differences are short, and so keep the page small.
Json BuffersJson(const History& history, Owners& owners) {
  std::vector<uint64_t> born;
  std::vector<uint64_t> wait;
  std::vector<uint64_t> lifetime(history.buffers.size());
  uint64_t moment = 0;
  for (const Event& event : history.events) {
    ++moment;
    if (event.kind == Event::Kind::kFree) {
      lifetime[event.buffer] = moment - born[event.buffer];
    } else {
      wait.push_back(moment - (born.empty() ? 0 : born.back()));
      born.push_back(moment);
    }
  }
  Json bytes = Column(history.buffers, &Buffer::bytes);
  // The request that the job died of is the last, and never got its memory.
  if (history.fatal_event) bytes.back() = 0;
  return {{"wait", wait},
          {"lifetime", lifetime},
          {"bytes", std::move(bytes)},
          {"owner", Column(history.buffers,
                           [&owners](const Buffer& buffer) {
                             return owners.IndexOf(
                                 {buffer.name, buffer.provenance});
                           })},
          {"id", history.ids}};
}

Json StepsJson(const History& history) {
  std::vector<size_t> moments;
  std::vector<std::string> labels;
  std::optional<int64_t> step;
  for (size_t i = 0; history.has_steps && i < history.events.size(); ++i) {
    const Event& event = history.events[i];
    if (event.kind == Event::Kind::kLiveAtStart || event.step == step) continue;
    step = event.step;
    moments.push_back(i + 1);
    labels.push_back(absl::StrCat(event.step));
  }
  return {{"moment", moments}, {"label", labels}};
}

Json RefusalsJson(const History& history) {
  Json refusals = Column(history.failures, [](const FailedRequest& failure) {
    return Json{{"moment", failure.events}, {"bytes", failure.request.bytes}};
  });
  if (history.fatal_event) refusals.back()["moment"] = *history.fatal_event + 1;
  return refusals;
}

Json HistoryJson(const ExplainedHistory& explained) {
  const History& history = explained.trace.history;
  const HistoryExplanation& explanation = explained.trace.explanation;
  Owners owners;
  Json buffers = BuffersJson(history, owners);
  const Json refusals = RefusalsJson(history);
  Json drawing = {
      {"allocator", OrNull(history.allocator_name)},
      {"kindDetails", KindDetailsJson(explanation.holders)},
      {"caveats", explained.caveats},
      {"refusals", refusals},
      {"death", history.fatal_event ? refusals.back() : Json()},
      {"hasLeak", explanation.cause == Cause::kLeak},
      {"peak",
       {{"bytes", explanation.peak.bytes},
        {"moment", explanation.peak.events}}},
      {"events", history.events.size()},
      {"liveAtStart",
       std::ranges::count(history.events, Event::Kind::kLiveAtStart,
                          &Event::kind)},
      {"owners", OwnersJson(owners, history.names, history.stacks.get(),
                            explanation.holders)},
      {"buffers", std::move(buffers)},
      {"steps", StepsJson(history)},
      {"replays", Column(explained.runs, [&history](const ExplainedRun& run) {
         return RunJson(history, run);
       })}};
  return Over(TraceJson(explained.trace), std::move(drawing));
}

}  // namespace

std::string PayloadJson(const Subject& subject) {
  const Json payload = {
      {"file", subject.file},
      {"kind", subject.kind},
      {"notes", subject.notes},
      {"opensOnHistory", subject.opens_on_history},
      {"reports", Column(subject.reports,
                         [](const Report& one) {
                           return StateJson(one.number, one.state,
                                            one.state.regions, one.explanation);
                         })},
      {"histories", Column(subject.histories, HistoryJson)}};
  return payload.dump(-1, ' ', /*ensure_ascii=*/false,
                      Json::error_handler_t::replace);
}

}  // namespace bfc::view
