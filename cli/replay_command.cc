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
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "allocator/options.h"
#include "allocator/stats.h"
#include "cli/allocator_flags.h"
#include "cli/analysis.h"
#include "cli/answer_json.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/history_text.h"
#include "cli/progress.h"
#include "cli/state_text.h"
#include "cli/text.h"
#include "dump/analysis/explain_history.h"
#include "dump/analysis/explain_state.h"
#include "dump/formats/csv_cell.h"
#include "dump/formats/memory_dump.h"
#include "dump/formats/output_file.h"
#include "dump/model/history.h"
#include "dump/replay/replay.h"

namespace bfc::cli {
namespace {

std::string Configuration(const Options& options) {
  return absl::StrFormat(
      "policy=%s, growth=%s and a limit of %s", PolicyName(options.policy),
      GrowthName(*options.growth), FormatSize(*options.limit));
}

std::string SuccessText(const ReplayResult& result) {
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
  std::string text = absl::StrCat(
      Paragraph(absl::StrFormat("The whole history ran with %s: %s and %s.",
                                Configuration(result.options),
                                Counted(stats.allocations, "allocation"),
                                Counted(stats.frees, "free"))),
      "\nPeaks\n", table.Render());
  if (stats.pages_moved != 0) {
    absl::StrAppend(&text, "\nTo stay within the limit, the allocator moved ",
                    Counted(stats.pages_moved, "page"), " of ",
                    FormatSize(stats.page_size), ".\n");
  }
  return text;
}

std::string FailureContext(const History& history, const ReplayResult& result) {
  const Event& event = history.events[*result.failed_event];
  const std::string& name = history.names[history.buffers[event.buffer].name];
  std::string text =
      absl::StrFormat("Out of memory at allocation %s of %s (id %s",
                      WithCommas(uint64_t{event.buffer} + 1),
                      WithCommas(history.buffers.size()),
                      Shortened(history.IdOf(event.buffer)));
  if (event.kind == Event::Kind::kLiveAtStart) {
    text += ", live before the recording began";
  } else if (history.has_steps) {
    absl::StrAppend(&text, ", step ", event.step);
  }
  if (!name.empty()) absl::StrAppend(&text, ", ", Shortened(name, 160));
  return absl::StrCat(text, "), with ", Configuration(result.options), ".");
}

// A history shows what a state cannot: the peak to come, and whether the
// default allocator would get through it.
void AdviseFromHistory(const History& history, const Options& options,
                       StateExplanation& explanation) {
  const uint64_t peak = FindPeak(history).bytes;
  const std::string peaks = absl::StrCat("Live tensors peak at ",
                                         FormatSize(peak), " in this history");
  const std::string fit =
      "`bfc fit` finds the smallest limit that each allocator needs.";
  if (peak > *options.limit) {
    explanation.advice = {
        absl::StrCat(peaks,
                     ", so no allocator can run it in this limit. Use a "
                     "smaller batch or shorter inputs, or more memory."),
        fit};
    return;
  }
  if (options.growth == Growth::kPaged) return;
  const absl::StatusOr<Stats> by_default = ReplayForStats(
      history, {.limit = options.limit, .backing = BackingKind::kSimulated});
  if (by_default.ok() && by_default->failed_allocations == 0) {
    explanation.advice = {
        absl::StrCat("Use policy=compact and growth=paged, bfc's defaults: "
                     "replayed with those, the whole history runs in the same "
                     "limit. ",
                     peaks, "."),
        fit};
  }
}

class ReplayCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Describe(
        "Run a history through an allocator, and explain its first failure",
        "Examples:\n"
        "  bfc replay trace.csv --policy tensorflow --limit 1GiB --dump "
        "oom.pb\n"
        "  bfc replay snapshot.pickle --limit 16GiB --fail-on-oom");
    flags.Argument("TRACE", path_,
                   "A trace, snapshot or profile; - is standard input");
    allocator_flags_.DeclareAll(flags);
    selection_.DeclareAllocator(flags);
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
    const absl::StatusOr<History> history = selection_.LoadHistory(path_);
    if (!history.ok()) return history.status();
    absl::StatusOr<ReplayResult> result = ReplayAndWrite(*history, *options);
    if (!result.ok()) return result.status();

    std::optional<Report> failure;
    if (result->failed_event) {
      StateExplanation explanation = ExplainState(result->state);
      AdviseFromHistory(*history, result->options, explanation);
      failure = {path_, 1, std::move(result->state), std::move(explanation)};
    }
    if (output == Output::kJson) {
      if (const std::string caveat = BoundsCaveat(*history); !caveat.empty()) {
        Warn(caveat);
      }
      PrintReplayJson(*history, *result, failure);
    } else {
      (WritesToStandardOutput() ? std::cerr : std::cout)
          << Text(*history, *result, failure);
    }
    return failure && fail_on_oom_ ? Outcome::kGateFailed : Outcome::kAnswered;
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

  std::string Text(const History& history, const ReplayResult& result,
                   const std::optional<Report>& failure) const {
    std::string text = failure ? StateText(failure->state, failure->explanation,
                                           FailureContext(history, result))
                               : SuccessText(result);
    if (const std::string caveat = BoundsCaveat(history); !caveat.empty()) {
      absl::StrAppend(&text, "\n", Paragraph(caveat));
    }
    if (dump_ && dump_ != "-") {
      absl::StrAppend(&text, "\nWrote the state at the ",
                      failure ? "failure" : "end", " to ", Printable(*dump_),
                      ".\n");
    }
    return text;
  }

  std::string path_;
  AllocatorFlags allocator_flags_;
  Selection selection_;
  std::optional<std::string> dump_;
  std::optional<std::string> placements_;
  bool fail_on_oom_ = false;
};

}  // namespace

std::unique_ptr<Command> NewReplayCommand() {
  return std::make_unique<ReplayCommand>();
}

}  // namespace bfc::cli
