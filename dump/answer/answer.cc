#include "dump/answer/answer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/state/figures.h"
#include "allocator/state/quantities.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/analysis/blockers.h"
#include "dump/analysis/history_figures.h"
#include "dump/analysis/label.h"
#include "dump/answer/explain.h"
#include "dump/answer/trials.h"
#include "dump/formats/read.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"
#include "dump/replay/exact_state.h"

namespace bfc {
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

}  // namespace

absl::StatusOr<Contents> Open(const std::string& path,
                              const std::function<void(double)>& on_progress) {
  absl::StatusOr<Contents> contents =
      ReadFile(path, [&on_progress](uint64_t done, uint64_t total) {
        if (total != 0) on_progress(static_cast<double>(done) / total);
      });
  if (!contents.ok()) return contents;
  ResolveBlockSizes(*contents);
  Label(*contents);
  return contents;
}

void Shorten(const Question& question, Conclusion& conclusion) {
  constexpr size_t kMostAdvice = 3;
  if (!question.full && conclusion.advice.size() > kMostAdvice) {
    conclusion.advice.resize(kMostAdvice);
  }
}

void Ask(const std::string& path, Contents contents, const Question& question,
         Answer& answer) {
  std::vector<State>& states = contents.states;
  // For each state that is the failure which a history ends in.
  std::map<size_t, StateExplanation> deaths;
  for (size_t i = 0; i < contents.histories.size(); ++i) {
    History& history = contents.histories[i];
    std::optional<size_t> death;
    for (size_t j = 0; history.died && j < states.size(); ++j) {
      if (states[j].allocator_name == history.allocator_name &&
          states[j].stated.failed_request_bytes) {
        death = j;
      }
    }
    const bool is_chosen = question.history.value_or(i) == i;
    if (!is_chosen && !death) continue;
    HistoryFigures figures = MeasureHistory(history);
    const Hindsight hindsight = LookBack(history);
    Trace trace = {
        .file = path,
        .explanation = ExplainHistory(history, std::move(figures), hindsight)};
    if (death) {
      deaths[*death] = ExplainState(states[*death], hindsight);
      Shorten(question, deaths[*death]);
      // One failure has one order of advice.
      trace.death = deaths[*death];
      trace.explanation.advice = trace.death->advice;
      trace.explanation.ruled_out = trace.death->ruled_out;
      trace.explanation.trials = trace.death->trials;
    }
    Shorten(question, trace.explanation);
    trace.history = std::move(history);
    if (is_chosen) answer.traces.push_back(std::move(trace));
  }
  for (size_t i = 0; i < states.size(); ++i) {
    if (question.state.value_or(i) != i) continue;
    if (question.request) {
      answer.used_request |= AssumeFailedRequest(states[i], *question.request);
    }
    StateExplanation explanation =
        deaths.contains(i) ? std::move(deaths[i]) : ExplainState(states[i]);
    Shorten(question, explanation);
    answer.reports.push_back(
        {path, i + 1, std::move(states[i]), std::move(explanation)});
  }
  for (std::string& note : contents.notes) {
    answer.notes.push_back({path, std::move(note)});
  }
}

const Report* WorstFailure(const Answer& answer) {
  if (answer.reports.empty()) return nullptr;
  const Report* worst = WorstFirst(answer.reports).front();
  return worst->explanation.verdict == Verdict::kNone ? nullptr : worst;
}

const Conclusion& LeadOf(const Answer& answer) {
  if (const Report* failure = WorstFailure(answer)) return failure->explanation;
  return WorstFirst(answer.traces).front()->explanation;
}

void KeepOnlyTheWorstWhole(Answer& answer) {
  ForgetAllButTheWorst(answer.reports);
  ForgetAllButTheWorst(answer.traces);
}

std::vector<const Report*> WorstFirst(const std::vector<Report>& reports) {
  return SortedByBadness(reports);
}

std::vector<const Trace*> WorstFirst(const std::vector<Trace>& traces) {
  return SortedByBadness(traces);
}

}  // namespace bfc
