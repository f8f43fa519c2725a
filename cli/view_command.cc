#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "allocator/base/byte_size.h"
#include "allocator/options.h"
#include "cli/allocator_flags.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/json.h"
#include "cli/progress.h"
#include "cli/text.h"
#include "dump/analysis/explain_history.h"
#include "dump/analysis/explain_state.h"
#include "dump/formats/output_file.h"
#include "dump/model/contents.h"
#include "dump/view/page.h"
#include "dump/view/payload.h"
#include "dump/view/run.h"

namespace bfc::cli {
namespace {

// Not far beyond this, a browser cannot read the page's data.
constexpr uint64_t kMostEventsAndChunks = 10'000'000;

absl::Status CheckSize(const Contents& contents, const std::string& path) {
  uint64_t count = 0;
  for (const State& state : contents.states) count += state.chunks.size();
  for (const History& history : contents.histories) {
    count += history.events.size();
  }
  if (count <= kMostEventsAndChunks) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      path, " holds ", WithCommas(count), " events and chunks; a page shows ",
      WithCommas(kMostEventsAndChunks), " at most"));
}

// The one that matters most gets the first tab.
void SortByPeak(std::vector<History>& histories) {
  std::vector<std::pair<uint64_t, History>> ranked;
  ranked.reserve(histories.size());
  for (History& history : histories) {
    const uint64_t peak = history.frees_unknown ? 0 : FindPeak(history).bytes;
    ranked.emplace_back(peak, std::move(history));
  }
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const auto& entry) { return entry.first; });
  for (size_t i = 0; i < ranked.size(); ++i) {
    histories[i] = std::move(ranked[i].second);
  }
}

class ViewCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Describe(
        "Write one offline page to explore a dump, log, profile or trace",
        "The page has a tab for each state and history in the file, unless "
        "--report or\n--allocator picks one. Histories are replayed in "
        "simulated memory.\n\nExample: bfc view trace.csv -o page.html --limit "
        "16GiB --versus policy=tensorflow");
    flags.Argument("FILE", input_, "Any file that `bfc analyze` reads");
    flags.RequiredOption("-o,--output", "FILE", output_, "The page to write");
    selection_.DeclareReport(flags);
    selection_.DeclareAllocator(flags);
    flags.Size("--request", request_,
               "The request that failed, where a state does not say");
    allocator_flags_.Declare(
        flags, {"limit", "policy", "growth", "page_size", "keep_free"});
    flags.Option("--versus", "OPTIONS", versus_,
                 "Replay a second time, side by side, with these options "
                 "changed, such as policy=tensorflow");
  }

  absl::StatusOr<Outcome> Run(Output output) override {
    if (output == Output::kJson && output_ == "-") {
      return absl::InvalidArgumentError(
          "--json and -o - cannot share standard output");
    }
    absl::Status status = RefuseToOverwrite(output_, {input_});
    if (!status.ok()) return status;
    const absl::StatusOr<view::Subject> subject = LoadSubject();
    if (!subject.ok()) return subject.status();
    const absl::StatusOr<std::string> page = view::RenderPage(*subject);
    if (!page.ok()) return page.status();
    status = WriteFile(output_, *page);
    if (!status.ok()) return status;

    if (output == Output::kJson) {
      PrintJson({{"output", output_}, {"bytes", page->size()}});
    } else if (output_ != "-") {
      std::cout << "Wrote " << Printable(output_) << " ("
                << FormatSize(page->size()) << "). Open it in a browser.\n";
    }
    return Outcome::kAnswered;
  }

 private:
  absl::StatusOr<view::Subject> LoadSubject() const {
    const absl::StatusOr<std::vector<Options>> configurations =
        Configurations();
    if (!configurations.ok()) return configurations.status();
    absl::StatusOr<Contents> contents = Load(input_);
    if (!contents.ok()) return contents.status();
    absl::Status status = Select(*contents);
    if (status.ok()) status = CheckSize(*contents, input_);
    if (!status.ok()) return status;
    ApplyRequest(contents->states);
    SortByPeak(contents->histories);

    view::Subject subject{
        // Pages get passed around, so the folder is left out.
        .file = input_ == "-"
                    ? "standard input"
                    : std::filesystem::path(input_).filename().string(),
        .kind = contents->kind,
        .notes = contents->notes,
        .states = std::move(contents->states),
        .opens_on_history = configures_replay()};
    for (History& history : contents->histories) {
      std::vector<view::Run> runs;
      for (const Options& options : *configurations) {
        Progress progress("Replaying");
        absl::StatusOr<view::Run> run =
            view::RecordRun(history, options, progress.Callback());
        if (!run.ok()) return run.status();
        runs.push_back(*std::move(run));
      }
      subject.histories.push_back({std::move(history), std::move(runs)});
    }
    return subject;
  }

  bool configures_replay() const {
    return allocator_flags_.HasAny() || versus_.has_value();
  }

  absl::StatusOr<std::vector<Options>> Configurations() const {
    const absl::StatusOr<Options> first = allocator_flags_.ToOptions();
    if (!first.ok()) return first.status();
    if (!versus_) return std::vector{*first};
    const absl::StatusOr<Options> second = ParseOptions(*versus_, *first);
    if (!second.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("--versus: ", second.status().message()));
    }
    if (second->backing != BackingKind::kSimulated) {
      return absl::InvalidArgumentError(
          "--versus: a page's replays always use the simulated backing");
    }
    return std::vector{*first, *second};
  }

  // Leaves in `contents` what the flags ask for.
  absl::Status Select(Contents& contents) const {
    if (selection_.names_state() || selection_.names_history()) {
      std::vector<State> states;
      std::vector<History> histories;
      if (selection_.names_state()) {
        const auto index = selection_.PickState(contents, input_);
        if (!index.ok()) return index.status();
        states.push_back(std::move(contents.states[*index]));
      }
      if (selection_.names_history()) {
        const auto index = selection_.PickHistory(contents, input_);
        if (!index.ok()) return index.status();
        histories.push_back(std::move(contents.histories[*index]));
      }
      contents.states = std::move(states);
      contents.histories = std::move(histories);
    }
    if (!contents.histories.empty()) return absl::OkStatus();
    if (contents.states.empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat(input_, " holds no state and no history to show"));
    }
    if (!configures_replay()) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        "allocator options and --versus configure the replay of a history, and "
        "this page of ",
        input_, " would show only states"));
  }

  void ApplyRequest(std::vector<State>& states) const {
    if (!request_) return;
    bool used = false;
    for (State& state : states) used |= AssumeFailedRequest(state, *request_);
    if (!used) Warn("--request is ignored: no state here lacks its request");
  }

  std::string input_;
  std::string output_;
  Selection selection_;
  std::optional<uint64_t> request_;
  AllocatorFlags allocator_flags_;
  std::optional<std::string> versus_;
};

}  // namespace

std::unique_ptr<Command> NewViewCommand() {
  return std::make_unique<ViewCommand>();
}

}  // namespace bfc::cli
