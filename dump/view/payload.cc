#include "dump/view/payload.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/verdict.h"
#include "dump/analysis/explain_state.h"
#include "dump/view/state_map.h"
#include "nlohmann/json.hpp"

namespace bfc::view {
namespace {

using Json = nlohmann::json;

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

Json NameJson(const std::optional<std::string>& name) {
  return name ? Json(*name) : Json();
}

Json RangeJson(const std::optional<ByteRange>& range) {
  return range ? Json::array({range->low, range->high}) : Json();
}

Json RegionJson(const Region& region) {
  return {{"address", absl::StrCat(region.address)}, {"size", region.size}};
}

Json FiguresJson(const Figures& figures) {
  return {{"inUse", RangeJson(figures.bytes_in_use)},
          {"free", RangeJson(figures.free_bytes)},
          {"largestFree", RangeJson(figures.largest_free_bytes)},
          {"padding", RangeJson(figures.padding_bytes)},
          {"limit", RangeJson(figures.limit_bytes)},
          {"request", RangeJson(figures.failed_request_bytes)}};
}

Json ChunksJson(const State& state, const StateMap& map) {
  Json chunks = ExtentColumns(map.chunks);
  chunks["requested"] = Column(state.chunks, &Chunk::requested_size);
  chunks["name"] = Column(state.chunks, &Chunk::op_name);
  chunks["kind"] = Column(state.chunks, [](const Chunk& chunk) {
    if (chunk.in_use) return "used";
    return chunk.pending() ? "pending" : "free";
  });
  chunks["step"] = Column(state.chunks, [](const Chunk& chunk) {
    const bool known = chunk.in_use && chunk.step_id != 0;
    return known ? Json(absl::StrCat(chunk.step_id)) : Json();
  });
  return chunks;
}

Json ReportJson(const State& state) {
  const StateExplanation explanation = ExplainState(state);
  const StateMap map = MapState(state);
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
  return {{"allocator", NameJson(state.allocator_name)},
          {"verdict", VerdictName(explanation.verdict)},
          {"headline", explanation.headline},
          {"advice", explanation.advice},
          {"figures", FiguresJson(explanation.figures)},
          {"failedOperator", state.failed_op_name},
          {"names", state.names},
          {"regions", Column(map.regions, RegionJson)},
          {"complete", state.complete},
          {"chunks", ChunksJson(state, map)},
          {"blockers", blockers},
          {"site", site}};
}

std::string OptionsText(const Run& run) {
  const Options& options = run.options;
  std::string text = absl::StrCat("policy=", PolicyName(options.policy),
                                  ", growth=", GrowthName(*options.growth));
  const auto add_size = [&text](const char* key, std::optional<uint64_t> size) {
    if (size) absl::StrAppend(&text, ", ", key, "=", FormatSize(*size));
  };
  if (options.growth == Growth::kPaged)
    add_size("page_size", options.page_size);
  if (run.limited) add_size("limit", options.limit);
  add_size("keep_free", options.keep_free);
  return text;
}

Json RunJson(const History& history, const Run& run) {
  std::vector<uint64_t> padding(run.placed.size());
  for (size_t i = 0; i < padding.size(); ++i) {
    padding[i] = run.placed[i].size - history.buffers[i].bytes;
  }
  return {{"options", OptionsText(run)},
          {"limit", run.limited ? Json(*run.options.limit) : Json()},
          {"end", run.end},
          {"regions", Column(run.regions, RegionJson)},
          {"placed",
           {{"region", Column(run.placed, &Extent::region)},
            {"offset", Column(run.placed, &Extent::offset)},
            {"padding", padding}}},
          {"held", SpanColumns(run.held)},
          {"pending", SpanColumns(run.pending)},
          {"failure", run.failure ? ReportJson(*run.failure) : Json()}};
}

// Differences are short, and so keep the page small.
Json BuffersJson(const History& history) {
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
  return {{"wait", wait},
          {"lifetime", lifetime},
          {"bytes", Column(history.buffers, &Buffer::bytes)},
          {"name", Column(history.buffers, &Buffer::name)},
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

Json HistoryJson(const ReplayedHistory& replayed) {
  const History& history = replayed.history;
  return {{"allocator", NameJson(history.allocator_name)},
          {"hidesOlderBuffers", history.hides_live_at_start},
          {"freesUnknown", history.frees_unknown},
          {"events", history.events.size()},
          {"liveAtStart",
           std::ranges::count(history.events, Event::Kind::kLiveAtStart,
                              &Event::kind)},
          {"names", history.names},
          {"buffers", BuffersJson(history)},
          {"steps", StepsJson(history)},
          {"replays", Column(replayed.runs, [&history](const Run& run) {
             return RunJson(history, run);
           })}};
}

}  // namespace

std::string PayloadJson(const Subject& subject) {
  const Json payload = {{"file", subject.file},
                        {"kind", subject.kind},
                        {"notes", subject.notes},
                        {"opensOnHistory", subject.opens_on_history},
                        {"reports", Column(subject.states, ReportJson)},
                        {"histories", Column(subject.histories, HistoryJson)}};
  return payload.dump(-1, ' ', /*ensure_ascii=*/false,
                      Json::error_handler_t::replace);
}

}  // namespace bfc::view
