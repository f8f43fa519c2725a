#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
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
#include "dump/answer/answer.h"
#include "dump/answer/replay_answer.h"
#include "dump/formats/parts/output_file.h"
#include "dump/model/contents.h"
#include "dump/replay/prepare.h"
#include "dump/replay/settings.h"
#include "dump/view/page.h"
#include "dump/view/payload.h"
#include "dump/view/run.h"

namespace bfc::cli {
namespace {

// Not far beyond this, a browser cannot read the page's data.
constexpr uint64_t kMostEventsAndChunks = 10'000'000;

absl::Status CheckSize(const Answer& answer, const std::string& path) {
  uint64_t count = 0;
  for (const Report& report : answer.reports)
    count += report.state.chunks.size();
  for (const Trace& trace : answer.traces) count += trace.history.events.size();
  if (count <= kMostEventsAndChunks) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      path, " holds ", WithCommas(count), " events and chunks; a page shows ",
      WithCommas(kMostEventsAndChunks), " at most"));
}

std::string OptionsText(const view::Run& run) {
  const Options& options = run.result.options;
  std::string text = DescribeOptions(options);
  const auto add_size = [&text](const char* key, std::optional<uint64_t> size) {
    if (size) absl::StrAppend(&text, ", ", key, "=", FormatSize(*size));
  };
  if (options.policy != Policy::kPyTorch) {
    add_size("page_size", options.page_size);
  }
  if (run.limited) add_size("limit", options.limit);
  add_size("keep_free", options.keep_free);
  return text;
}

absl::StatusOr<view::ExplainedHistory> ReplayEach(
    Trace trace, const std::vector<Options>& configurations) {
  view::ExplainedHistory explained{std::move(trace)};
  for (const Options& options : configurations) {
    Progress progress("Replaying");
    absl::StatusOr<view::Run> run =
        view::RecordRun(explained.trace.history, options, progress.Callback());
    if (!run.ok()) return run.status();
    ReplayAnswer answer = ExplainReplay(explained.trace, run->result, {});
    for (std::string& caveat : answer.caveats) {
      if (!absl::c_linear_search(explained.caveats, caveat))
        explained.caveats.push_back(std::move(caveat));
    }
    std::string text = OptionsText(*run);
    explained.runs.push_back({*std::move(run), std::move(text),
                              std::move(answer.outcome),
                              std::move(answer.failure)});
  }
  return explained;
}

template <typename Entry>
std::vector<Entry> TakeWorstFirst(std::vector<Entry>& entries) {
  std::vector<Entry> sorted;
  sorted.reserve(entries.size());
  for (const Entry* entry : WorstFirst(entries)) {
    sorted.push_back(std::move(entries[entry - entries.data()]));
  }
  return sorted;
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
    allocator_flags_.Declare(flags, {"limit", "policy", "pytorch_conf",
                                     "growth", "page_size", "keep_free"});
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
    const absl::StatusOr<Options> given = allocator_flags_.ToOptions();
    if (!given.ok()) return given.status();
    absl::StatusOr<Contents> contents = Load(input_);
    if (!contents.ok()) return contents.status();
    view::Subject subject{
        // Pages get passed around, so the folder is left out.
        .file = input_ == "-"
                    ? "standard input"
                    : std::filesystem::path(input_).filename().string(),
        .kind = contents->kind,
        .notes = contents->notes};
    absl::StatusOr<Answer> answer = Analyze(*std::move(contents));
    if (!answer.ok()) return answer.status();
    // As the text does, it leads with a failure if there is one.
    subject.opens_on_history =
        !answer->traces.empty() &&
        (configures_replay() || WorstFailure(*answer) == nullptr);
    subject.reports = TakeWorstFirst(answer->reports);
    for (Trace& trace : TakeWorstFirst(answer->traces)) {
      PrepareForReplay(trace.history);
      const absl::StatusOr<std::vector<Options>> configurations =
          Configurations(allocator_flags_.NamesAllocator()
                             ? *given
                             : AsTheJobRan(trace.history, *given));
      if (!configurations.ok()) return configurations.status();
      absl::StatusOr<view::ExplainedHistory> history =
          ReplayEach(std::move(trace), *configurations);
      if (!history.ok()) return history.status();
      subject.histories.push_back(*std::move(history));
    }
    return subject;
  }

  bool configures_replay() const {
    return allocator_flags_.HasAny() || versus_.has_value();
  }

  absl::StatusOr<std::vector<Options>> Configurations(
      const Options& first) const {
    if (!versus_) return std::vector{first};
    absl::StatusOr<Options> second = ParseOptions(*versus_, first);
    // The growth that --pytorch-conf implies is not meant for another policy.
    if (second.ok() && second->policy != first.policy &&
        !allocator_flags_.Has("growth")) {
      Options base = first;
      base.growth.reset();
      second = ParseOptions(*versus_, base);
    }
    if (!second.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("--versus: ", second.status().message()));
    }
    if (second->backing != BackingKind::kSimulated) {
      return absl::InvalidArgumentError(
          "--versus: a page's replays always use the simulated backing");
    }
    return std::vector{first, *second};
  }

  // What `bfc analyze` finds in the part of the file that the flags ask for.
  absl::StatusOr<Answer> Analyze(Contents contents) const {
    Question asked = {.request = request_};
    if (selection_.names_state() || selection_.names_history()) {
      asked.state = contents.states.size();
      asked.history = contents.histories.size();
    }
    const absl::StatusOr<Question> question =
        selection_.Narrow(asked, contents, input_);
    if (!question.ok()) return question.status();
    Answer answer;
    Ask(input_, std::move(contents), *question, answer);
    if (request_ && !answer.used_request) {
      Warn("--request is ignored: no state here lacks its request");
    }
    absl::Status status = CheckSize(answer, input_);
    status.Update(CheckShows(answer));
    if (!status.ok()) return status;
    return answer;
  }

  absl::Status CheckShows(const Answer& answer) const {
    if (!answer.traces.empty()) return absl::OkStatus();
    if (answer.reports.empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat(input_, " holds no state and no history to show"));
    }
    if (!configures_replay()) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        "allocator options and --versus configure the replay of a history, and "
        "this page of ",
        input_, " would show only states"));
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
