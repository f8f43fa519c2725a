#include "cli/analysis.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "allocator/state/figures.h"
#include "allocator/state/quantities.h"
#include "allocator/state/state.h"
#include "dump/analysis/blockers.h"
#include "dump/analysis/explain_history.h"
#include "dump/analysis/explain_state.h"
#include "dump/analysis/tried_advice.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"

namespace bfc::cli {
namespace {

double AtLeast(const std::optional<ByteRange>& figure) {
  return static_cast<double>(figure.value_or(ByteRange{}).low);
}

auto Badness(const Report& report) {
  const Figures& figures = report.explanation.figures;
  const double need =
      AtLeast(figures.bytes_in_use) + AtLeast(figures.failed_request_bytes);
  const double most = AtLeast(ObtainableOf(figures));
  return std::tuple(figures.failed_request_bytes.has_value(), most > 0,
                    most > 0 ? need / most : need);
}

auto Badness(const Trace& trace) {
  return std::tuple(trace.history.died, trace.history.frees_unknown
                                            ? 0
                                            : trace.explanation.peak.bytes);
}

template <typename T>
std::vector<const T*> SortedByBadness(const std::vector<T>& items) {
  std::vector<const T*> sorted;
  sorted.reserve(items.size());
  for (const T& item : items) sorted.push_back(&item);
  std::ranges::stable_sort(sorted, std::ranges::greater(),
                           [](const T* item) { return Badness(*item); });
  return sorted;
}

template <typename T>
void Release(std::vector<T>& items) {
  items = std::vector<T>();
}

// The chunks in the way stay, since JSON lists them for every report.
void Forget(Report& report) {
  std::vector<Chunk>& chunks = report.state.chunks;
  std::vector<Chunk> kept;
  if (std::optional<Blockers>& run = report.explanation.blockers) {
    kept.assign(chunks.begin() + run->begin, chunks.begin() + run->end);
    run->begin = 0;
    run->end = kept.size();
  }
  report.forgotten_chunks += chunks.size() - kept.size();
  chunks = std::move(kept);
  Release(report.state.size_history);
}

void Forget(Trace& trace) {
  Release(trace.history.events);
  Release(trace.history.buffers);
  Release(trace.history.ids);
  trace.history.pytorch.reset();
}

template <typename T>
void ForgetAllButTheWorst(std::vector<T>& items) {
  const auto worst = std::ranges::max_element(
      items, {}, [](const T& item) { return Badness(item); });
  for (T& item : items) {
    if (&item != &*worst) Forget(item);
  }
}

// `history` is that of the state's allocator, or null.
Findings FindingsFor(const State& state, const History* history) {
  Findings findings;
  if (state.stated.failed_request_bytes && history != nullptr &&
      history->died && history->pytorch) {
    TryAdvice(*history, findings);
  }
  return findings;
}

}  // namespace

void AddContents(const std::string& path, Contents contents, Analysis& analysis,
                 const Choice& choice) {
  for (size_t i = 0; i < contents.states.size(); ++i) {
    if (choice.state.value_or(i) != i) continue;
    State& state = contents.states[i];
    const auto history = std::ranges::find(
        contents.histories, state.allocator_name, &History::allocator_name);
    StateExplanation explanation = ExplainState(
        state,
        FindingsFor(state,
                    history == contents.histories.end() ? nullptr : &*history));
    analysis.reports.push_back(
        {path, i + 1, std::move(state), std::move(explanation)});
  }
  for (size_t i = 0; i < contents.histories.size(); ++i) {
    if (choice.history.value_or(i) != i) continue;
    History& history = contents.histories[i];
    HistoryExplanation explanation = ExplainHistory(history);
    analysis.traces.push_back(
        {path, std::move(history), std::move(explanation)});
  }
  for (std::string& note : contents.notes) {
    analysis.notes.push_back({path, std::move(note)});
  }
}

void KeepOnlyTheWorstWhole(Analysis& analysis) {
  ForgetAllButTheWorst(analysis.reports);
  ForgetAllButTheWorst(analysis.traces);
}

std::vector<const Report*> WorstFirst(const std::vector<Report>& reports) {
  return SortedByBadness(reports);
}

std::vector<const Trace*> WorstFirst(const std::vector<Trace>& traces) {
  return SortedByBadness(traces);
}

}  // namespace bfc::cli
