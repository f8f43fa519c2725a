#include "cli/analysis_text.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/figures.h"
#include "allocator/state/verdict.h"
#include "cli/analysis.h"
#include "cli/history_text.h"
#include "cli/state_text.h"
#include "cli/text.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/stack_names.h"

namespace bfc::cli {
namespace {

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
bool SpansFiles(const std::vector<Entry>& entries) {
  return entries.front().file != entries.back().file;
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
         std::string(report->explanation.cause
                         ? CauseName(*report->explanation.cause)
                         : VerdictName(report->explanation.verdict)),
         Cell(figures.failed_request_bytes), Cell(figures.bytes_in_use),
         Cell(figures.free_bytes), Cell(figures.limit_bytes)});
  }
  return absl::StrCat(reports.size(), " reports, worst first\n", table.Render(),
                      "\nThe worst is explained below. For another, ",
                      shows_files ? "name its file" : "",
                      shows_files && shows_numbers ? " and " : "",
                      shows_numbers ? "add --report N" : "", ".\n\n");
}

std::string ReportsText(const std::vector<Report>& reports,
                        const HolderView& view) {
  const std::vector<const Report*> ranked = WorstFirst(reports);
  const Report& worst = *ranked.front();
  const bool several = reports.size() > 1;
  std::string context = Source(worst.file, worst.state.allocator_name);
  if (!worst.state.origin.empty()) {
    absl::StrAppend(&context, ", ", Shortened(worst.state.origin));
  }
  if (worst.number > 1 || (several && !SpansFiles(reports))) {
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
  return absl::StrCat(
      several ? ReportTable(ranked, SpansFiles(reports)) : "",
      StateText(worst.state, worst.explanation, context + ".", view));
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

// Whether the holders at the peak are those that the report has shown.
bool Repeats(const Trace& trace, const Report* report) {
  if (report == nullptr || report->file != trace.file) return false;
  const Holders& shown = report->explanation.holders;
  const auto is_close = [&shown](const KindHolding& held) {
    const uint64_t other = shown.BytesOf(held.kind);
    return std::max(held.bytes, other) - std::min(held.bytes, other) <=
           shown.bytes / 20;
  };
  return !shown.kinds.empty() &&
         report->state.allocator_name == trace.history.allocator_name &&
         std::ranges::all_of(trace.explanation.holders.kinds, is_close);
}

// `failure` has been explained above, or is null.
std::string TracesText(const std::vector<Trace>& traces, const Report* failure,
                       const HolderView& view) {
  const std::vector<const Trace*> ranked = WorstFirst(traces);
  const Trace& worst = *ranked.front();
  const auto text = Repeats(worst, failure) ? BriefHistoryText : HistoryText;
  return absl::StrCat(
      traces.size() > 1 ? TraceTable(ranked, SpansFiles(traces)) : "",
      text(worst.history, worst.explanation,
           Source(worst.file, worst.history.allocator_name), view));
}

}  // namespace

std::string AnalysisText(const Analysis& analysis, const HolderView& view) {
  std::vector<std::string> parts;
  const Report* failure = nullptr;
  if (!analysis.reports.empty()) {
    parts.push_back(ReportsText(analysis.reports, view));
    const Report* worst = WorstFirst(analysis.reports).front();
    if (worst->explanation.verdict != Verdict::kNone) failure = worst;
  }
  if (!analysis.traces.empty()) {
    // If nothing failed, the peak says more than what was left at the end.
    parts.insert(failure ? parts.end() : parts.begin(),
                 TracesText(analysis.traces, failure, view));
  }
  std::string text =
      absl::StrJoin(parts, absl::StrCat("\n", std::string(80, '-'), "\n\n"));
  if (!text.empty() && !analysis.notes.empty()) text += '\n';
  for (const Note& note : analysis.notes) {
    text += Paragraph(absl::StrCat(note.file, ": ", note.text));
  }
  return text;
}

}  // namespace bfc::cli
