#include "cli/fit_text.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "allocator/options.h"
#include "cli/bounds_text.h"
#include "cli/fit_answer.h"
#include "cli/text.h"
#include "dump/analysis/explain_history.h"
#include "dump/model/history.h"
#include "dump/replay/fit.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"

namespace bfc::cli {
namespace {

std::string NameOf(const Fit& fit) {
  if (fit.pytorch_conf) return absl::StrCat("PyTorch's ", *fit.pytorch_conf);
  return absl::StrCat("policy=", PolicyName(fit.policy),
                      " and growth=", GrowthName(fit.growth));
}

// For a history that is only a lower bound.
std::string_view AtLeast(const History& history) {
  return history.lower_bound() ? "at least " : "";
}

std::string PeakSentence(const History& history, const FitAnswer& answer) {
  return absl::StrCat(
      history.lower_bound() ? "This is a lower bound. " : "",
      "Live tensors peak at ", FormatSize(answer.peak_live_bytes),
      history.died ? ", with the request that the job died of." : ".");
}

std::string Opening(const History& history, const FitAnswer& answer) {
  const std::vector<Fit>& fits = answer.fits;
  const Fit& best = *std::ranges::min_element(fits, {}, &Fit::limit_bytes);
  // Of equals the last. PyTorch's other settings are no one's default.
  const Fit* worst = &best;
  bool seen_pytorch = false;
  for (const Fit& fit : fits) {
    if (fit.pytorch_conf && std::exchange(seen_pytorch, true)) continue;
    if (fit.limit_bytes >= worst->limit_bytes) worst = &fit;
  }
  std::string text =
      absl::StrCat(PeakSentence(history, answer),
                   history.lower_bound() ? " The job needs at least "
                                         : " The history runs in ",
                   FormatSize(best.limit_bytes), " with ", NameOf(best));
  if (const uint64_t saved = worst->limit_bytes - best.limit_bytes;
      saved != 0) {
    absl::StrAppendFormat(&text, ", which saves %s (%s) against %s",
                          FormatSize(saved), Percent(saved, worst->limit_bytes),
                          NameOf(*worst));
  }
  return text + '.';
}

const Fit* BestOf(const std::vector<Fit>& fits, Policy policy) {
  const Fit* best = nullptr;
  for (const Fit& fit : fits) {
    if (fit.policy != policy) continue;
    if (best == nullptr || fit.limit_bytes < best->limit_bytes) best = &fit;
  }
  return best;
}

std::string PyTorchOpening(const History& history, const FitAnswer& answer,
                           const Fit& own) {
  std::string text =
      absl::StrCat(PeakSentence(history, answer), " With ",
                   history.pytorch ? "its own" : "PyTorch's default",
                   " settings the job needs ", AtLeast(history),
                   FormatSize(own.limit_bytes), ".");
  const Fit& setting = *BestOf(answer.fits, Policy::kPyTorch);
  if (&setting != &own) {
    absl::StrAppend(&text, " With ", *setting.pytorch_conf, " it needs ",
                    FormatSize(own.limit_bytes - setting.limit_bytes),
                    " less.");
  } else if (&own != &answer.fits.back()) {
    text += " None of the other settings needs less.";
  }
  const Fit* bfc = BestOf(answer.fits, Policy::kCompact);
  if (bfc != nullptr && bfc->limit_bytes < setting.limit_bytes) {
    absl::StrAppend(&text, " On bfc's allocator it needs ",
                    FormatSize(own.limit_bytes - bfc->limit_bytes), " less.");
  }
  return text;
}

// As it goes into PYTORCH_CUDA_ALLOC_CONF or BFC_CONF.
std::string SettingsOf(const Fit& fit) {
  return fit.pytorch_conf.value_or(absl::StrCat(
      "policy=", PolicyName(fit.policy), ",growth=", GrowthName(fit.growth)));
}

std::string FitTable(const History& history, const FitAnswer& answer) {
  std::vector<Fit> fits = answer.fits;
  const bool pytorch_first = RanOnPyTorchAllocator(history);
  std::ranges::stable_sort(fits, {}, [pytorch_first](const Fit& fit) {
    return std::tuple(fit.pytorch_conf.has_value() != pytorch_first,
                      !fit.is_own, fit.pytorch_conf ? fit.limit_bytes : 0);
  });
  const uint64_t peak = answer.peak_live_bytes;
  Table table("lrrrrr");
  table.AddRow({"", history.lower_bound() ? "lower" : "smallest", "", "over",
                "pool with", history.lower_bound() ? "least" : ""});
  table.AddRow({"", history.lower_bound() ? "bound" : "limit", "in bytes",
                "peak", "no limit", "card"});
  for (const Fit& fit : fits) {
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

std::string HowToUse(const History& history, const std::vector<Fit>& fits) {
  const bool has_pytorch = BestOf(fits, Policy::kPyTorch) != nullptr;
  std::string text;
  if (has_pytorch) {
    text +=
        "A row with a colon is PyTorch's allocator: paste it into "
        "PYTORCH_CUDA_ALLOC_CONF. ";
  }
  if (!fits.front().pytorch_conf) {
    absl::StrAppend(&text, "A row with a policy goes into BFC_CONF",
                    RanOnPyTorchAllocator(history)
                        ? ", for `python -m bfc run --conf backing=cuda "
                          "SCRIPT`. "
                        : ". ");
  }
  absl::StrAppend(&text, "Every limit here was replayed. ");
  if (std::ranges::any_of(
          fits, [](const Fit& fit) { return fit.card_bytes.has_value(); })) {
    absl::StrAppend(
        &text,
        "The card is the smallest common size that runs the history with ",
        kCardReserveBytes >> 30, " GiB left to the driver",
        history.died ? ", and is larger than the job's. " : ". ");
  }
  if (has_pytorch || std::ranges::any_of(fits, [](const Fit& fit) {
        return fit.growth != Growth::kPaged;
      })) {
    text +=
        "Except under bfc's paged growth, a larger limit can still fail: "
        "check yours with `bfc replay --limit`.";
  }
  return text;
}

}  // namespace

std::string FitText(const History& history, const FitAnswer& answer) {
  const auto own = std::ranges::find(answer.fits, true, &Fit::is_own);
  std::string opening = own == answer.fits.end()
                            ? Opening(history, answer)
                            : PyTorchOpening(history, answer, *own);
  if (answer.recorded_pool_bytes && !history.lower_bound()) {
    absl::StrAppend(&opening, " The job's own allocator held ",
                    FormatSize(*answer.recorded_pool_bytes), ".");
  }
  std::string text = Paragraph(opening);
  if (const std::string caveat = BoundsCaveat(history); !caveat.empty()) {
    absl::StrAppend(&text, "\n", Paragraph(caveat));
  }
  absl::StrAppend(&text, "\n", FitTable(history, answer));
  for (const Fit& fit : answer.fits) {
    if (own == answer.fits.end()) text += PagingText(fit, CountSteps(history));
  }
  absl::StrAppend(&text, "\n", Paragraph(HowToUse(history, answer.fits)));
  if (answer.matched_addresses) {
    absl::StrAppend(&text, "\n",
                    Paragraph(MatchText(*answer.matched_addresses,
                                        RecordedAllocations(history))));
  }
  return text;
}

}  // namespace bfc::cli
