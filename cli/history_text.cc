#include "cli/history_text.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "cli/state_text.h"
#include "cli/text.h"
#include "dump/analysis/explain_history.h"
#include "dump/analysis/leaks.h"
#include "dump/model/history.h"

namespace bfc::cli {
namespace {

constexpr size_t kMostLeaks = 6;

std::string PeakText(const History& history,
                     const HistoryExplanation& explanation) {
  std::string text =
      absl::StrCat("Live tensors peak at ",
                   history.hides_live_at_start ? "no less than " : "",
                   FormatSize(explanation.peak.bytes));
  if (explanation.peak.events != 0) {
    const Event& event = history.events[explanation.peak.events - 1];
    if (event.kind == Event::Kind::kLiveAtStart) {
      text += ", at the start";
    } else if (explanation.steps > 1) {
      absl::StrAppend(&text, ", in step ", event.step);
    }
  }
  text += ".";
  if (explanation.live_at_start_bytes != 0) {
    absl::StrAppend(&text, " That counts what was left of the ",
                    FormatSize(explanation.live_at_start_bytes),
                    " already live when the recording began.");
  }
  if (!explanation.leaks.empty()) {
    text += " Some memory rises step after step, which may be a leak.";
  }
  return Paragraph(text);
}

std::string LeaksText(const HistoryExplanation& explanation) {
  const size_t count = explanation.leaks.size();
  if (count == 0) return "";
  Table table("rlll");
  for (size_t i = 0; i < std::min(count, kMostLeaks); ++i) {
    const Leak& leak = explanation.leaks[i];
    table.AddRow(
        {absl::StrCat("+", FormatSize(leak.bytes_per_step), " a step"),
         absl::StrCat("to ", FormatSize(leak.last_bytes)),
         absl::StrFormat("steps %d to %d", leak.first_step, leak.last_step),
         OperatorLabel(leak.name)});
  }
  return absl::StrCat(
      "\nPossible leaks\n", table.Render(),
      count > kMostLeaks ? absl::StrCat("  and ", count - kMostLeaks, " more\n")
                         : "",
      Paragraph("Look for a list or cache that keeps these tensors, or a loss "
                "that is summed with its graph attached.",
                "  "));
}

}  // namespace

std::string BoundsCaveat(const History& history) {
  if (history.frees_unknown) {
    return "The file's frees cannot be paired with its allocations, so every "
           "buffer is kept to the end: these figures are an upper bound.";
  }
  if (history.hides_live_at_start) {
    return "The file does not list all that was live when it began, so these "
           "figures are a lower bound.";
  }
  return "";
}

std::string HistoryText(const History& history,
                        const HistoryExplanation& explanation,
                        std::string_view context) {
  const std::string allocations =
      Counted(explanation.allocations, "allocation");
  if (history.frees_unknown) {
    return absl::StrCat(
        Paragraph("The peak is unknown: the file's frees cannot be paired with "
                  "its allocations."),
        "\n",
        Paragraph(absl::StrFormat("%s: %s, of %s in all.", context, allocations,
                                  FormatSize(explanation.live_at_end_bytes))));
  }
  const std::string steps =
      explanation.steps <= 1
          ? ""
          : absl::StrCat(" in ", Counted(explanation.steps, "step"));
  return absl::StrCat(
      PeakText(history, explanation), "\n",
      Paragraph(absl::StrFormat(
          "%s: %s and %s%s; %s is live at the end. %s", context, allocations,
          Counted(explanation.frees, "free"), steps,
          FormatSize(explanation.live_at_end_bytes), BoundsCaveat(history))),
      LeaksText(explanation), HoldersText(explanation.holders, "buffer"), "\n",
      Paragraph("The holders are those at the peak. `bfc fit` finds the memory "
                "that each allocator would need for this history."));
}

}  // namespace bfc::cli
