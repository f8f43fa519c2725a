#include "cli/history_text.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "cli/bounds_text.h"
#include "cli/holders_text.h"
#include "cli/text.h"
#include "dump/analysis/explain_history.h"
#include "dump/analysis/leaks.h"
#include "dump/model/history.h"

namespace bfc::cli {
namespace {

constexpr size_t kUsualLeaks = 6;

std::string LeaksText(const HistoryExplanation& explanation,
                      const HolderView& view) {
  const size_t most = view.top.value_or(kUsualLeaks);
  const size_t count = explanation.leaks.size();
  if (count == 0) return "";
  Table table("rllll");
  for (size_t i = 0; i < std::min(count, most); ++i) {
    const Leak& leak = explanation.leaks[i];
    table.AddRow(
        {absl::StrCat("+", FormatSize(leak.bytes_per_step), " a step"),
         absl::StrCat("to ", FormatSize(leak.last_bytes)),
         absl::StrFormat("steps %d to %d", leak.first_step, leak.last_step),
         Shortened(leak.line), OperatorLabel(leak.name)});
  }
  return absl::StrCat(
      "\nPossible leaks\n", table.Render(),
      count > most ? absl::StrCat("  and ", count - most, " more\n") : "",
      Paragraph("Look for a list or cache that keeps these tensors, or a loss "
                "that is summed with its graph attached.",
                "  "));
}

std::string ContextText(const History& history,
                        const HistoryExplanation& explanation,
                        std::string_view context) {
  const std::string allocations =
      Counted(explanation.allocations, "allocation");
  const std::string live = FormatSize(explanation.live_at_end_bytes);
  if (history.frees_unknown) {
    return Paragraph(
        absl::StrFormat("%s: %s, of %s in all.", context, allocations, live));
  }
  const std::string steps =
      explanation.steps <= 1
          ? ""
          : absl::StrCat(" in ", Counted(explanation.steps, "step"));
  return Paragraph(absl::StrFormat(
      "%s: %s and %s%s; %s is live at the end. %s", context, allocations,
      Counted(explanation.frees, "free"), steps, live, BoundsCaveat(history)));
}

}  // namespace

std::string HistoryText(const History& history,
                        const HistoryExplanation& explanation,
                        std::string_view context, const HolderView& view) {
  std::string text = absl::StrCat(Paragraph(explanation.headline), "\n",
                                  ContextText(history, explanation, context));
  if (history.frees_unknown) return text;
  absl::StrAppend(&text, LeaksText(explanation, view),
                  HoldersText(explanation.holders, "buffer", view));
  if (!explanation.advice.empty()) text += "\nTo lower the peak\n";
  for (const std::string& item : explanation.advice) {
    text += Paragraph(item, "  - ");
  }
  return absl::StrCat(
      text, "\n",
      Paragraph("The holders are those at the peak. `bfc fit` finds the memory "
                "that each allocator would need for this history."));
}

std::string BriefHistoryText(const History& history,
                             const HistoryExplanation& explanation,
                             std::string_view context, const HolderView& view) {
  return absl::StrCat(Paragraph(absl::StrCat("Live tensors peak at ",
                                             FormatSize(explanation.peak.bytes),
                                             ", with much the same holders.")),
                      "\n", ContextText(history, explanation, context),
                      LeaksText(explanation, view));
}

}  // namespace bfc::cli
