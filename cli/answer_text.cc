#include "cli/answer_text.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/figures.h"
#include "allocator/state/verdict.h"
#include "cli/text.h"
#include "dump/analysis/leaks.h"
#include "dump/analysis/stack_names.h"
#include "dump/answer/answer.h"

namespace bfc::cli {
namespace {

constexpr size_t kUsualLeaks = 6;
constexpr size_t kFewLeaks = 3;

std::string Source(const std::string& file,
                   const std::optional<std::string>& allocator) {
  return absl::StrCat(
      "From ", file == "-" ? "standard input" : file,
      allocator ? absl::StrCat(", allocator ", Shortened(*allocator)) : "");
}

std::string Cell(const std::optional<ByteRange>& figure) {
  if (!figure || (figure->low <= 1 && figure->high == kAnything.high))
    return "-";
  return absl::StrReplaceAll(FormatRange(*figure), {{"about ", "~"}});
}

template <typename Entry>
bool SpansFiles(const std::vector<const Entry*>& entries) {
  return std::ranges::any_of(entries, [&entries](const Entry* entry) {
    return entry->file != entries.front()->file;
  });
}

std::string ReportTable(const std::vector<const Report*>& reports,
                        bool shows_files) {
  const bool shows_numbers = std::ranges::any_of(
      reports, [](const Report* report) { return report->number > 1; });
  const bool shows_origins = std::ranges::any_of(
      reports,
      [](const Report* report) { return !report->state.origin.empty(); });
  const bool shows_allocators =
      std::ranges::any_of(reports, [](const Report* report) {
        return report->state.allocator_name.has_value();
      });
  Table table("lrlllrrrr");
  table.AddRow({shows_files ? "file" : "", shows_numbers ? "report" : "",
                shows_origins ? "from" : "",
                shows_allocators ? "allocator" : "", "cause", "request",
                "in use", "free", "limit"});
  for (const Report* report : reports) {
    const Figures& figures = report->explanation.figures;
    table.AddRow(
        {shows_files ? Shortened(report->file) : "",
         shows_numbers ? absl::StrCat(report->number) : "",
         Shortened(report->state.origin, 24),
         shows_allocators
             ? Shortened(report->state.allocator_name.value_or("-"), 32)
             : "",
         report->explanation.label, Cell(figures.failed_request_bytes),
         Cell(figures.bytes_in_use), Cell(figures.free_bytes),
         Cell(figures.limit_bytes)});
  }
  return absl::StrCat(reports.size(), " reports, worst first\n", table.Render(),
                      "\nThe worst is explained below. For another, ",
                      shows_files ? "name its file" : "",
                      shows_files && shows_numbers ? " and " : "",
                      shows_numbers ? "add --report N" : "", ".\n\n");
}

std::string ContextOf(const Report& worst, bool among_several) {
  std::string context = Source(worst.file, worst.state.allocator_name);
  if (!worst.state.origin.empty()) {
    absl::StrAppend(&context, ", ", Shortened(worst.state.origin));
  }
  if (worst.number > 1 || among_several) {
    absl::StrAppend(&context, ", report ", worst.number);
  }
  if (!worst.state.failed_op_name.empty()) {
    absl::StrAppend(&context, "; the request came from ",
                    Shortened(worst.state.failed_op_name, 160));
  }
  if (worst.state.stacks) {
    const Site site = SiteOf(*worst.state.stacks, worst.state.failed_stack);
    if (!absl::StrContains(worst.state.failed_op_name, site.line)) {
      absl::StrAppend(&context,
                      worst.state.failed_op_name.empty()
                          ? "; the request came from "
                          : ", under ",
                      site.line);
    }
  }
  return context + ".";
}

std::string ReportsText(const Answer& answer,
                        const std::vector<std::string>& notes,
                        const HolderView& view) {
  std::vector<const Report*> ranked = WorstFirst(answer.reports);
  // What a snapshot's job left behind when it died adds nothing to its failure.
  std::erase_if(ranked, [&](const Report* report) {
    return !view.full && report->explanation.verdict == Verdict::kNone &&
           std::ranges::any_of(answer.traces, [report](const Trace& trace) {
             return trace.death && trace.file == report->file &&
                    trace.history.allocator_name ==
                        report->state.allocator_name;
           });
  });
  if (ranked.empty()) ranked = WorstFirst(answer.reports);
  const Report& worst = *ranked.front();
  const bool several = ranked.size() > 1;
  Screen screen(view.full);
  if (several) screen.AddWhole(ReportTable(ranked, SpansFiles(ranked)));
  AddState(worst.state, worst.explanation,
           ContextOf(worst, several && !SpansFiles(ranked)), notes, view,
           screen);
  return screen.Render();
}

std::string TraceTable(const std::vector<const Trace*>& traces,
                       bool shows_files) {
  Table table("llrrr");
  table.AddRow({shows_files ? "file" : "", "allocator", "peak", "allocations",
                "possible leaks"});
  for (const Trace* trace : traces) {
    const HistoryExplanation& explanation = trace->explanation;
    table.AddRow({shows_files ? Shortened(trace->file) : "",
                  Shortened(trace->history.allocator_name.value_or("-"), 32),
                  trace->history.frees_unknown
                      ? "-"
                      : FormatSize(explanation.peak.bytes),
                  WithCommas(explanation.allocations),
                  absl::StrCat(explanation.leaks.size())});
  }
  return absl::StrCat(
      traces.size(), " histories, ",
      traces.front()->history.died ? "those that ran out of memory first\n"
                                   : "highest peak first\n",
      table.Render(), "\nThe first is explained below. For another, ",
      shows_files ? "name its file" : "add --allocator NAME", ".\n\n");
}

std::string LeaksText(const HistoryExplanation& explanation,
                      const HolderView& view) {
  const size_t most = view.top.value_or(view.full ? kUsualLeaks : kFewLeaks);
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
      count > most ? absl::StrCat("  and ", count - most, " more\n") : "");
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

std::string TracesText(const Answer& answer,
                       const std::vector<std::string>& notes,
                       const HolderView& view) {
  const std::vector<const Trace*> ranked = WorstFirst(answer.traces);
  const Trace& worst = *ranked.front();
  Screen screen(view.full);
  if (ranked.size() > 1)
    screen.AddWhole(TraceTable(ranked, SpansFiles(ranked)));
  const HistoryExplanation& explanation = worst.explanation;
  screen.Add(absl::StrCat(
      Paragraph(explanation.headline), "\n",
      ContextText(worst.history, explanation,
                  Source(worst.file, worst.history.allocator_name))));
  // The report on the failure has given these.
  if (!worst.death) screen.Add(AdviceText(explanation));
  if (!worst.death && view.full) screen.Add(TrialsText(explanation));
  for (const std::string& note : notes)
    screen.AddIfRoom("\n" + Paragraph(note));
  if (worst.history.frees_unknown) return screen.Render();
  screen.AddIfRoom(LeaksText(explanation, view));
  AddHolders(explanation.holders, "buffer", view, screen);
  screen.AddIfRoom(
      "\nThe holders are those at the peak. `bfc fit` finds the memory that "
      "each allocator would need.\n");
  return screen.Render();
}

}  // namespace

std::string AnalysisText(const Answer& answer, const HolderView& view) {
  std::vector<std::string> notes;
  notes.reserve(answer.notes.size());
  for (const Note& note : answer.notes) {
    notes.push_back(absl::StrCat(note.file, ": ", note.text));
  }
  if (answer.reports.empty() && answer.traces.empty()) {
    return Bullets("Notes", notes);
  }
  // If nothing failed, the peak says more than what was left at the end.
  const bool report_leads =
      WorstFailure(answer) != nullptr || answer.traces.empty();
  std::string text =
      (report_leads ? ReportsText : TracesText)(answer, notes, view);
  if (view.full && !answer.reports.empty() && !answer.traces.empty()) {
    absl::StrAppend(
        &text, "\n", std::string(100, '-'), "\n\n",
        (report_leads ? TracesText : ReportsText)(answer, {}, view));
  }
  return text;
}

}  // namespace bfc::cli
