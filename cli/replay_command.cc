#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "allocator/base/byte_size.h"
#include "allocator/options.h"
#include "allocator/stats.h"
#include "cli/allocator_flags.h"
#include "cli/answer_json.h"
#include "cli/answer_text.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/progress.h"
#include "cli/text.h"
#include "dump/answer/answer.h"
#include "dump/answer/replay_answer.h"
#include "dump/formats/memory_dump.h"
#include "dump/formats/parts/csv_cell.h"
#include "dump/formats/parts/output_file.h"
#include "dump/model/history.h"
#include "dump/replay/replay.h"

namespace bfc::cli {
namespace {

std::string SuccessText(const ReplayResult& result,
                        const ReplayAnswer& answer) {
  const Stats& stats = result.stats;
  const auto over = [&stats](uint64_t bytes) {
    if (stats.peak_requested_bytes == 0) return std::string();
    return absl::StrCat("+", Percent(bytes - stats.peak_requested_bytes,
                                     stats.peak_requested_bytes));
  };
  Table table("lrr");
  table.AddRow(
      {"requested by tensors", FormatSize(stats.peak_requested_bytes)});
  table.AddRow({"in use, with padding", FormatSize(stats.peak_bytes_in_use),
                over(stats.peak_bytes_in_use)});
  table.AddRow({"held by the pool", FormatSize(stats.peak_pool_bytes),
                over(stats.peak_pool_bytes)});
  std::string text =
      absl::StrCat(Paragraph(answer.outcome), "\nPeaks\n", table.Render());
  if (stats.pages_moved != 0) {
    absl::StrAppend(&text, "\nTo stay within the limit, the allocator moved ",
                    Counted(stats.pages_moved, "page"), " of ",
                    FormatSize(stats.page_size), ".\n");
  }
  return text;
}

class ReplayCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Describe(
        "Run a history through an allocator, and explain its first failure",
        "Examples:\n"
        "  bfc replay trace.csv --policy tensorflow --limit 1GiB --dump "
        "oom.pb\n"
        "  bfc replay snapshot.pickle --limit 16GiB --fail-on-oom\n"
        "  bfc replay snapshot.pickle --pytorch-conf expandable_segments:True");
    flags.Argument("TRACE", path_,
                   "A trace, snapshot or profile; - is standard input");
    allocator_flags_.DeclareAll(flags);
    selection_.DeclareAllocator(flags);
    holder_flags_.Declare(flags);
    flags.Option("--dump", "FILE", dump_,
                 "Write the last state: that of the failure, if any; .pb, "
                 ".pbtxt or .json");
    flags.Option("--placements", "FILE", placements_,
                 "Write id,region,offset,chunk_bytes for each allocation");
    flags.Switch("--fail-on-oom", fail_on_oom_,
                 "Exit with 1 if the history runs out of memory");
  }

  absl::StatusOr<Outcome> Run(Output output) override {
    const absl::StatusOr<Options> options = allocator_flags_.ToOptions();
    if (!options.ok()) return options.status();
    if (absl::Status status = CheckOutputs(output); !status.ok()) return status;
    const absl::StatusOr<HolderView> view = holder_flags_.ToView();
    if (!view.ok()) return view.status();
    const Question question = {.full = view->full};
    absl::StatusOr<Answer> job = selection_.LoadJob(path_, question);
    if (!job.ok()) return job.status();
    Trace& trace = job->traces[0];
    absl::StatusOr<ReplayResult> result = ReplayAndWrite(
        trace.history, allocator_flags_.NamesAllocator()
                           ? *options
                           : AsTheJobRan(trace.history, *options));
    if (!result.ok()) return result.status();

    const ReplayAnswer answer = ExplainReplay(trace, *result, question);
    // The job's own failure counts, even where a replay cannot follow it there.
    const bool failed =
        answer.failure || (trace.death && !allocator_flags_.HasAny());
    job->reports.clear();
    if (answer.failure) {
      job->reports.push_back(
          {path_, 1, std::move(result->state), *answer.failure});
    } else if (trace.death) {
      trace.explanation.advice.clear();
      trace.explanation.ruled_out.clear();
    }
    if (output == Output::kJson) {
      for (const std::string& caveat : answer.caveats) Warn(caveat);
      PrintReplayJson(*job, *result);
    } else {
      (WritesToStandardOutput() ? std::cerr : std::cout)
          << Text(*job, answer, *result, *view);
    }
    return failed && fail_on_oom_ ? Outcome::kGateFailed : Outcome::kAnswered;
  }

 private:
  bool WritesToStandardOutput() const {
    return dump_ == "-" || placements_ == "-";
  }

  absl::Status CheckOutputs(Output output) const {
    if (output == Output::kJson && WritesToStandardOutput()) {
      return absl::InvalidArgumentError(
          "--json takes standard output; give the other output a file's name");
    }
    const auto resolved = [](const std::string& path) {
      std::error_code ignored;
      return std::filesystem::weakly_canonical(
          std::filesystem::absolute(path, ignored), ignored);
    };
    if (dump_ && placements_ && resolved(*dump_) == resolved(*placements_)) {
      return absl::InvalidArgumentError(
          "--dump and --placements name the same file");
    }
    absl::Status status;
    if (dump_) status.Update(RefuseToOverwrite(*dump_, {path_}));
    if (placements_) status.Update(RefuseToOverwrite(*placements_, {path_}));
    return status;
  }

  absl::StatusOr<ReplayResult> ReplayAndWrite(const History& history,
                                              const Options& options) const {
    Progress progress("Replaying");
    ReplayHooks hooks = {.on_progress = progress.Callback()};
    std::optional<OutputFile> placements;
    if (placements_) {
      absl::StatusOr<OutputFile> file = OutputFile::Create(*placements_);
      if (!file.ok()) return file.status();
      placements = *std::move(file);
      placements->Write("id,region,offset,chunk_bytes\n");
      hooks.on_event = [&](const ReplayedEvent& placed) {
        const Event& event = history.events[placed.index];
        if (event.kind == Event::Kind::kFree) return;
        std::string row;
        AppendCell(row, history.IdOf(event.buffer));
        absl::StrAppend(&row, ",", placed.region, ",", placed.offset, ",",
                        placed.chunk_bytes, "\n");
        placements->Write(row);
      };
    }
    absl::StatusOr<ReplayResult> result = Replay(history, options, hooks);
    absl::Status status = result.status();
    if (status.ok() && dump_) status = WriteMemoryDump(result->state, *dump_);
    if (status.ok() && placements) status = placements->Commit();
    if (!status.ok()) return status;
    return result;
  }

  std::string Text(const Answer& job, const ReplayAnswer& answer,
                   const ReplayResult& result, const HolderView& view) const {
    Screen screen(view.full);
    if (answer.failure) {
      AddState(job.reports[0].state, *answer.failure, answer.outcome, {}, view,
               screen);
    } else {
      const HistoryExplanation& history = job.traces[0].explanation;
      screen.Add(absl::StrCat(SuccessText(result, answer), "\n",
                              Paragraph(history.headline),
                              AdviceText(history)));
      AddHolders(history.holders, "buffer", view, screen);
    }
    std::string text = screen.Render();
    for (const std::string& caveat : answer.caveats) {
      absl::StrAppend(&text, "\n", Paragraph(caveat));
    }
    if (dump_ && dump_ != "-") {
      absl::StrAppend(&text, "\nWrote the state at the ",
                      answer.failure ? "failure" : "end", " to ",
                      Printable(*dump_), ".\n");
    }
    return text;
  }

  std::string path_;
  AllocatorFlags allocator_flags_;
  Selection selection_;
  HolderFlags holder_flags_;
  std::optional<std::string> dump_;
  std::optional<std::string> placements_;
  bool fail_on_oom_ = false;
};

}  // namespace

std::unique_ptr<Command> NewReplayCommand() {
  return std::make_unique<ReplayCommand>();
}

}  // namespace bfc::cli
