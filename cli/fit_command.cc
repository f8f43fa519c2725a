#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "allocator/options.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "cli/allocator_flags.h"
#include "cli/answer_json.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/history_text.h"
#include "cli/progress.h"
#include "cli/text.h"
#include "dump/analysis/explain_history.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"
#include "dump/replay/fit.h"

namespace bfc::cli {
namespace {

std::string NameOf(const Fit& fit) {
  return absl::StrCat("policy=", PolicyName(fit.policy),
                      " and growth=", GrowthName(fit.growth));
}

// What the job's own allocator held, if the file has its state too.
std::optional<uint64_t> RecordedPool(const Contents& contents,
                                     const History& history) {
  for (const State& state : contents.states) {
    if (!state.complete || state.allocator_name != history.allocator_name) {
      continue;
    }
    const Figures figures = FiguresOf(state);
    return figures.bytes_in_use->low + figures.free_bytes->low;
  }
  return std::nullopt;
}

std::string Opening(const std::vector<Fit>& fits, uint64_t peak,
                    std::optional<uint64_t> recorded_pool) {
  const Fit& best = *std::ranges::min_element(fits, {}, &Fit::limit_bytes);
  // Of equals the last, which is TensorFlow's.
  const Fit& worst = *std::ranges::max_element(fits.rbegin(), fits.rend(), {},
                                               &Fit::limit_bytes);
  std::string text = absl::StrFormat(
      "Live tensors peak at %s. The history runs in %s with %s",
      FormatSize(peak), FormatSize(best.limit_bytes), NameOf(best));
  if (const uint64_t saved = worst.limit_bytes - best.limit_bytes; saved != 0) {
    absl::StrAppendFormat(&text, ", which saves %s (%s) against %s",
                          FormatSize(saved), Percent(saved, worst.limit_bytes),
                          NameOf(worst));
  }
  text += '.';
  if (recorded_pool > best.limit_bytes) {
    absl::StrAppendFormat(&text,
                          " The job's own allocator held %s, which is %s more.",
                          FormatSize(*recorded_pool),
                          FormatSize(*recorded_pool - best.limit_bytes));
  }
  return Paragraph(text);
}

std::string FitTable(const std::vector<Fit>& fits, uint64_t peak) {
  Table table("llrrrrr");
  table.AddRow({"", "", "smallest", "", "over", "pool with"});
  table.AddRow(
      {"policy", "growth", "limit", "in bytes", "peak", "no limit", "card"});
  for (const Fit& fit : fits) {
    table.AddRow(
        {std::string(PolicyName(fit.policy)),
         std::string(GrowthName(fit.growth)), FormatSize(fit.limit_bytes),
         absl::StrCat(fit.limit_bytes), Percent(fit.limit_bytes - peak, peak),
         fit.unlimited_pool_bytes ? FormatSize(*fit.unlimited_pool_bytes) : "-",
         fit.card_bytes ? absl::StrCat(*fit.card_bytes >> 30, " GiB")
                        : "none"});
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

std::string FitText(const History& history, const std::vector<Fit>& fits,
                    std::optional<uint64_t> recorded_pool) {
  const uint64_t peak = FindPeak(history).bytes;
  std::string text = absl::StrCat(Opening(fits, peak, recorded_pool), "\n",
                                  FitTable(fits, peak));
  for (const Fit& fit : fits) text += PagingText(fit, CountSteps(history));
  const bool has_regions = std::ranges::any_of(
      fits, [](const Fit& fit) { return fit.growth != Growth::kPaged; });
  return absl::StrCat(
      text, "\n",
      Paragraph(absl::StrCat(
          "Every limit here was replayed. The card is the smallest common size "
          "that runs the history with ",
          kCardReserveBytes >> 30, " GiB left to the driver. ",
          has_regions ? "With fixed or doubling regions, a larger limit can "
                        "still fail: check yours with `bfc replay --limit`. "
                      : "",
          BoundsCaveat(history))));
}

class FitCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Describe(
        "Find the smallest limit that a history runs in, for each allocator",
        "Tries every valid policy and growth, unless a flag picks one.\n\n"
        "Examples:\n"
        "  bfc fit trace.csv\n"
        "  bfc fit snapshot.pickle --growth paged");
    flags.Argument("TRACE", path_,
                   "A trace, snapshot or profile; - is standard input");
    allocator_flags_.Declare(flags, {"policy", "growth", "page_size"});
    selection_.DeclareAllocator(flags);
  }

  absl::StatusOr<Outcome> Run(Output output) override {
    const absl::StatusOr<Options> options = allocator_flags_.ToOptions();
    if (!options.ok()) return options.status();
    const absl::StatusOr<Contents> contents = Load(path_);
    if (!contents.ok()) return contents.status();
    const absl::StatusOr<size_t> index =
        selection_.PickHistory(*contents, path_);
    if (!index.ok()) return index.status();
    const History& history = contents->histories[*index];
    const std::optional<uint64_t> recorded_pool =
        RecordedPool(*contents, history);
    const absl::StatusOr<std::vector<Fit>> fits =
        FindFits(history, Configurations(*options));
    if (!fits.ok()) return fits.status();
    if (output == Output::kText) {
      std::cout << FitText(history, *fits, recorded_pool);
      return Outcome::kAnswered;
    }
    if (const std::string caveat = BoundsCaveat(history); !caveat.empty()) {
      Warn(caveat);
    }
    PrintFitJson(history, *fits, recorded_pool);
    return Outcome::kAnswered;
  }

 private:
  std::vector<Options> Configurations(const Options& given) const {
    std::vector<Options> chosen;
    for (const auto& [policy, growth] : kConfigurations) {
      if (allocator_flags_.Has("policy") && policy != given.policy) continue;
      if (given.growth.value_or(growth) != growth) continue;
      Options& options = chosen.emplace_back(given);
      options.policy = policy;
      options.growth = growth;
      if (growth != Growth::kPaged) options.page_size.reset();
    }
    // The allocator says what is wrong with a pair that it does not support.
    if (chosen.empty()) chosen.push_back(given);
    return chosen;
  }

  static absl::StatusOr<std::vector<Fit>> FindFits(
      const History& history, const std::vector<Options>& configurations) {
    Progress progress("Searching");
    std::vector<Fit> fits;
    for (const Options& options : configurations) {
      absl::StatusOr<Fit> fit = FindFit(history, options, [&](double done) {
        progress.Update((fits.size() + done) / configurations.size());
      });
      if (!fit.ok()) return fit.status();
      fits.push_back(*std::move(fit));
    }
    return fits;
  }

  std::string path_;
  AllocatorFlags allocator_flags_;
  Selection selection_;
};

}  // namespace

std::unique_ptr<Command> NewFitCommand() {
  return std::make_unique<FitCommand>();
}

}  // namespace bfc::cli
