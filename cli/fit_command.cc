#include <algorithm>
#include <cstdint>
#include <iostream>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "allocator/options.h"
#include "cli/allocator_flags.h"
#include "cli/answer_json.h"
#include "cli/answer_text.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/progress.h"
#include "cli/text.h"
#include "dump/answer/answer.h"
#include "dump/answer/fit_answer.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"

namespace bfc::cli {
namespace {

std::string FitTable(const History& history, const FitAnswer& answer) {
  const uint64_t peak = answer.peak_live_bytes;
  Table table("lrrrrr");
  table.AddRow({"", history.lower_bound() ? "lower" : "smallest", "", "over",
                "pool with", history.lower_bound() ? "least" : ""});
  table.AddRow({"", history.lower_bound() ? "bound" : "limit", "in bytes",
                "peak", "no limit", "card"});
  for (const Fit& fit : answer.fits) {
    table.AddRow(
        {SettingsOf(fit), FormatSize(fit.limit_bytes),
         absl::StrCat(fit.limit_bytes), Percent(fit.limit_bytes - peak, peak),
         fit.unlimited_pool_bytes ? FormatSize(*fit.unlimited_pool_bytes) : "-",
         fit.card_bytes ? absl::StrCat(*fit.card_bytes >> 30, " GiB") : "-"});
  }
  return table.Render();
}

std::string PagingText(const Fit& fit, uint64_t steps) {
  if (fit.paging_costs.empty()) return "";
  if (fit.paging_costs[0].pages_moved == 0) {
    return "\nPaged growth moves no pages, even at its smallest limit.\n";
  }
  Table table("rrr");
  table.AddRow({"limit", "pages", "bytes"});
  const auto per_step = static_cast<double>(std::max<uint64_t>(steps, 1));
  for (const PagingCost& cost : fit.paging_costs) {
    const double pages = static_cast<double>(cost.pages_moved) / per_step;
    table.AddRow({FormatSize(cost.limit_bytes), absl::StrFormat("%.1f", pages),
                  FormatSize(static_cast<uint64_t>(pages * cost.page_size))});
  }
  return absl::StrCat("\nWhat a tight limit costs paged growth: pages moved ",
                      steps == 0 ? "in all" : "per step", "\n", table.Render());
}

std::string FitText(const Answer& job, const FitAnswer& answer) {
  const Trace& trace = job.traces[0];
  const History& history = trace.history;
  std::string text;
  if (!answer.batch_summary.empty()) {
    text =
        absl::StrCat(Paragraph(answer.batch_summary),
                     Bullets("What the estimate assumes", answer.assumptions),
                     "\nThe rest is about the batch as it was recorded.\n\n");
  }
  const auto add = [&text](const std::string& words) {
    if (!words.empty()) absl::StrAppend(&text, "\n", Paragraph(words));
  };
  text += Paragraph(answer.summary);
  add(BoundsCaveat(history));
  absl::StrAppend(&text, "\n", FitTable(history, answer));
  for (const Fit& fit : answer.fits) {
    if (RanOnPyTorchAllocator(history)) break;
    text += PagingText(fit, trace.explanation.steps);
  }
  add(answer.how_to_use);
  if (answer.matched_addresses) {
    add(MatchText(*answer.matched_addresses, RecordedAllocations(history)));
  }
  const Conclusion& lead = LeadOf(job);
  if (history.died || WorstFailure(job) != nullptr) add(lead.headline);
  return text + AdviceText(lead);
}

class FitCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Describe(
        "Find the smallest limit that a history runs in, for each allocator",
        "Tries bfc, TensorFlow's allocator, and PyTorch's under several "
        "settings, unless\na flag picks one.\n\n"
        "Examples:\n"
        "  bfc fit snapshot.pickle\n"
        "  bfc fit snapshot.pickle --within 24GiB --batch 8\n"
        "  bfc fit trace.csv --pytorch-conf max_split_size_mb:256");
    flags.Argument("TRACE", path_,
                   "A trace, snapshot or profile; - is standard input");
    allocator_flags_.Declare(flags,
                             {"policy", "pytorch_conf", "growth", "page_size"});
    flags.Switch("--all", question_.all,
                 "For a PyTorch file, also show TensorFlow's rows and bfc's "
                 "other kinds of growth");
    flags.Size("--within", question_.within,
               "Estimate which batch fits in this much memory, under the job's "
               "own allocator or the one that the flags name");
    flags.Number("--batch", batch_,
                 "The batch size that the job was recorded with, so that "
                 "--within can give the largest that fits");
    selection_.DeclareAllocator(flags);
  }

  absl::StatusOr<Outcome> Run(Output output) override {
    const absl::StatusOr<Options> options = allocator_flags_.ToOptions();
    if (!options.ok()) return options.status();
    if (batch_ && !question_.within) {
      return absl::InvalidArgumentError(
          "--batch needs --within SIZE, the memory to fit in");
    }
    question_.given = *options;
    question_.names_policy = allocator_flags_.Has("policy");
    question_.names_settings = allocator_flags_.Has("pytorch_conf");
    question_.batch = batch_;
    const absl::StatusOr<Answer> job = selection_.LoadJob(path_, {});
    if (!job.ok()) return job.status();
    const absl::StatusOr<FitAnswer> answer =
        AskFit(*job, question_, Progress("Searching").Callback());
    if (!answer.ok()) return answer.status();
    if (output == Output::kText) {
      std::cout << FitText(*job, *answer);
      return Outcome::kAnswered;
    }
    for (const std::string& words :
         {BoundsCaveat(job->traces[0].history), answer->batch_summary}) {
      if (!words.empty()) Warn(words);
    }
    PrintFitJson(*job, *answer);
    return Outcome::kAnswered;
  }

 private:
  std::string path_;
  AllocatorFlags allocator_flags_;
  Selection selection_;
  FitQuestion question_;
  std::optional<int> batch_;
};

}  // namespace

std::unique_ptr<Command> NewFitCommand() {
  return std::make_unique<FitCommand>();
}

}  // namespace bfc::cli
