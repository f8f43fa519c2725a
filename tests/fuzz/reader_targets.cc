#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "cli/answer_text.h"
#include "dump/analysis/history_figures.h"
#include "dump/analysis/label.h"
#include "dump/answer/answer.h"
#include "dump/answer/explain.h"
#include "dump/formats/encoding.h"
#include "dump/formats/lifetime_csv.h"
#include "dump/formats/memory_dump.h"
#include "dump/formats/parts/input.h"
#include "dump/formats/proto_file.h"
#include "dump/formats/pytorch/profile.h"
#include "dump/formats/pytorch/snapshot.h"
#include "dump/formats/read.h"
#include "dump/formats/trace_csv.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"
#include "dump/replay/fit.h"
#include "dump/replay/prepare.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"
#include "tests/allocator/support.h"
#include "tests/formats/reading.h"
#include "tests/fuzz/targets.h"

namespace bfc::fuzz {
namespace {

constexpr size_t kMostEventsToReplay = 200;
constexpr size_t kMostEventsToFit = 12;

// Stands in for a command's flags. Taken from the input's size, so that one
// input always does the same.
struct Choices {
  explicit Choices(size_t size)
      : request(uint64_t{1} << (size % 41)),
        configuration(kConfigurations[size % kConfigurations.size()]),
        tight(size % 3 == 0),
        thorough(size % 8 == 0) {}

  uint64_t request;
  std::pair<Policy, Growth> configuration;
  bool tight;     // A limit of just the live bytes.
  bool thorough;  // Whether to take the slow steps too.
};

void RequireSameAsDump(const State& state) {
  const Contents again =
      MustRead(EncodeMemoryDump(state, Encoding::kBinary).value());
  Require(again.states.size() == 1, "a dump holds other than one state");
  Require(ExplainState(again.states[0]).verdict == ExplainState(state).verdict,
          "the verdict changes in a dump");
}

Report ReportOn(State state) {
  StateExplanation explanation = ExplainState(state);
  return {.state = std::move(state), .explanation = std::move(explanation)};
}

// A snapshot's addresses and segments steer this replay.
void Retrace(History history) {
  PrepareForReplay(history);
  const absl::StatusOr<ReplayResult> result =
      Replay(history, OwnAllocator(history));
  if (result.ok()) RequireNoFault(test::Audit(result->state));
}

void ReplayAndFit(const History& history, const Choices& choices,
                  Answer& answer) {
  Options options = {.backing = BackingKind::kSimulated,
                     .policy = choices.configuration.first,
                     .growth = choices.configuration.second};
  if (choices.tight) options.limit = FindPeak(history).bytes;
  absl::StatusOr<ReplayResult> result = Replay(history, options);
  if (!result.ok()) return;
  RequireNoFault(test::Audit(result->state));
  if (result->failed_event) {
    answer.reports.push_back(ReportOn(std::move(result->state)));
  }

  // The other kinds of growth take a thousand replays.
  if (!choices.thorough || history.events.size() > kMostEventsToFit ||
      options.growth != Growth::kPaged) {
    return;
  }
  const absl::StatusOr<Fit> fit = FindFit(history, options);
  if (!fit.ok()) return;
  options.limit = fit->limit_bytes;
  Require(ReplayForStats(history, options).value().failed_allocations == 0,
          "the history fails under the limit that fits it");
}

void Use(Contents contents, const Choices& choices) {
  Label(contents);
  Answer answer;
  for (State& state : contents.states) {
    if (choices.thorough) RequireSameAsDump(state);
    if (!choices.tight) AssumeFailedRequest(state, choices.request);
    answer.reports.push_back(ReportOn(std::move(state)));
  }
  for (History& history : contents.histories) {
    HistoryExplanation explanation =
        ExplainHistory(history, MeasureHistory(history));
    Require(TotalsOf(history).peak == explanation.peak_of_new_buffers,
            "the peak is wrong");
    if (history.events.size() <= kMostEventsToReplay) {
      ReplayAndFit(history, choices, answer);
      if (history.pytorch) Retrace(history);
    }
    answer.traces.push_back(
        {.history = std::move(history), .explanation = std::move(explanation)});
  }
  for (std::string& note : contents.notes) {
    answer.notes.push_back({.text = std::move(note)});
  }
  const std::string text = cli::AnalysisText(answer, {.full = !choices.tight});
  Require(std::ranges::none_of(
              text, [](char c) { return c != '\n' && absl::ascii_iscntrl(c); }),
          "a control character reaches the terminal");
}

Outcome ReadIf(bool (*is_mine)(std::string_view head), std::string_view bytes) {
  Input input = Input::FromMemory(std::string(bytes), "in");
  if (!is_mine(input.Peek())) return Outcome::kNotMine;
  absl::StatusOr<Contents> contents = Read(input);
  if (!contents.ok()) {
    Require(contents.status().message().starts_with("in:"),
            "an error does not name the file");
    return Outcome::kRefused;
  }
  Use(*std::move(contents), Choices(bytes.size()));
  return Outcome::kAccepted;
}

}  // namespace

Outcome FuzzCsv(std::string_view bytes) {
  return ReadIf(
      [](std::string_view head) {
        return IsTraceCsv(head) || IsLifetimeCsv(head);
      },
      bytes);
}

// Whatever is nothing else is read as a log.
Outcome FuzzLogs(std::string_view bytes) {
  return ReadIf([](std::string_view /*head*/) { return true; }, bytes);
}

Outcome FuzzPickle(std::string_view bytes) { return ReadIf(IsPickle, bytes); }

Outcome FuzzMessages(std::string_view bytes) {
  return ReadIf(
      [](std::string_view head) {
        return IsProfile(head) || RecognizeProto(head).has_value();
      },
      bytes);
}

}  // namespace bfc::fuzz
