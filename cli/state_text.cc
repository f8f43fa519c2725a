// A state's explanation, for a person whose job has just died.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/circumstances.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "cli/answer_text.h"
#include "cli/text.h"
#include "dump/analysis/account.h"
#include "dump/analysis/blockers.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/picture.h"
#include "dump/answer/explain.h"

namespace bfc::cli {
namespace {

constexpr size_t kMostRows = 6;
constexpr size_t kPictureWidth = 76;
constexpr size_t kPictureLines = 3;

std::string Opening(const StateExplanation& explanation) {
  const Figures& figures = explanation.figures;
  std::string text = explanation.headline;
  if (explanation.verdict == Verdict::kNone && figures.bytes_in_use &&
      figures.free_bytes) {
    absl::StrAppend(&text, " ", FormatFigure(*figures.bytes_in_use),
                    " is in use and ", FormatFigure(*figures.free_bytes),
                    " is free.");
  }
  return Paragraph(text);
}

std::string AccountText(const Account& account) {
  Table table("lrrl");
  for (const Account::Row& row : account.rows) {
    table.AddRow({row.label, FormatRange(row.bytes),
                  row.permille ? Percent(*row.permille, 1000) : "",
                  row.detail});
  }
  std::string text;
  if (!account.rows.empty()) {
    text = absl::StrCat("\n", account.title, "\n", table.Render());
  }
  for (const std::string& remark : account.remarks) {
    absl::StrAppend(&text, account.rows.empty() ? "\n" : "",
                    Paragraph(remark, account.rows.empty() ? "" : "  "));
  }
  return text;
}

// A compiler's plan, which names the lines that need the memory.
std::string PlanText(const Circumstances& told) {
  Table table("rlll");
  size_t rows = 0;
  for (const ListedBuffers& buffer : told.listed_buffers) {
    if (buffer.shape.empty() || ++rows > kMostRows) continue;
    table.AddRow({FormatFigure(buffer.size), Shortened(buffer.shape, 32),
                  buffer.line, Shortened(buffer.op_name)});
  }
  if (rows == 0) return "";
  return absl::StrCat(
      "\nLargest buffers of the compiled function",
      told.function_bytes
          ? absl::StrCat(", which needs ", FormatRange(*told.function_bytes))
          : "",
      "\n", table.Render());
}

std::string Legend(std::string_view cells) {
  constexpr std::array<std::pair<char, std::string_view>, 6> kMeanings = {{
      {Picture::kTensors, "in use"},
      {Picture::kPadding, "padding"},
      {Picture::kMixed, "partly free"},
      {Picture::kFree, "free"},
      {Picture::kPending, "pending"},
      {Picture::kNewRegion, "next region"},
  }};
  std::string legend;
  for (const auto& [symbol, meaning] : kMeanings) {
    if (absl::StrContains(cells, symbol)) {
      absl::StrAppendFormat(&legend, "  %c %s", symbol, meaning);
    }
  }
  return legend;
}

std::string PictureText(const State& state,
                        const StateExplanation& explanation) {
  if (!state.complete) return "";
  const Picture picture =
      DrawPool(state, explanation.blockers, kPictureWidth * kPictureLines);
  if (picture.cells.empty()) return "";
  std::string text = absl::StrCat(
      "\nThe pool",
      state.regions.size() > 1
          ? absl::StrCat(", in ", Counted(state.regions.size(), "region"))
          : "",
      " (a cell is ", FormatSize(picture.cell_bytes));
  if (const auto& request = explanation.figures.failed_request_bytes) {
    const uint64_t cells = request->high / picture.cell_bytes +
                           (request->high % picture.cell_bytes != 0);
    absl::StrAppend(&text, "; the request needs ", WithCommas(cells));
  }
  text += ")\n";
  for (size_t at = 0; at < picture.cells.size(); at += kPictureWidth) {
    absl::StrAppend(&text, "  ", picture.cells.substr(at, kPictureWidth), "\n");
    std::string marks = picture.marks.substr(at, kPictureWidth);
    absl::StripTrailingAsciiWhitespace(&marks);
    if (!marks.empty()) absl::StrAppend(&text, "  ", marks, "\n");
  }
  absl::StrAppend(&text, Legend(picture.cells),
                  explanation.blockers ? "  ^ see below\n" : "\n");
  return text;
}

std::string BlockerTable(const State& state, const Blockers& blockers,
                         size_t rows) {
  std::vector<const Chunk*> live;
  bool has_steps = false;
  bool has_names = false;
  for (size_t i = blockers.begin; i < blockers.end; ++i) {
    const Chunk& chunk = state.chunks[i];
    if (!chunk.in_use) continue;
    live.push_back(&chunk);
    has_steps |= chunk.step_id != 0;
    has_names |= chunk.op_name != 0;
  }
  std::ranges::stable_sort(live, std::ranges::greater(), &Chunk::size);
  const size_t hidden = live.size() - std::min(live.size(), rows);
  live.resize(live.size() - hidden);

  Table table("rlll");
  for (const Chunk* chunk : live) {
    // TensorFlow's special steps are negative.
    const auto step = static_cast<int64_t>(chunk->step_id);
    table.AddRow({FormatSize(chunk->size),
                  absl::StrFormat("at %#x", chunk->address),
                  has_steps || state.framework == Framework::kBfc
                      ? absl::StrCat("step ", step)
                      : "",
                  has_names ? OperatorLabel(state.names[chunk->op_name]) : ""});
  }
  return absl::StrCat(
      table.Render(),
      hidden == 0 ? "" : absl::StrCat("  and ", WithCommas(hidden), " more\n"));
}

std::string BlockersText(const State& state,
                         const StateExplanation& explanation, size_t rows) {
  if (explanation.in_the_way.empty()) return "";
  return absl::StrCat("\nIn the way\n", Paragraph(explanation.in_the_way, "  "),
                      explanation.blockers
                          ? BlockerTable(state, *explanation.blockers, rows)
                          : "");
}

std::string HolesText(const std::vector<HoleBin>& holes) {
  if (holes.empty()) return "";
  Table table("lrr");
  const auto add = [&table](const std::string& sizes, const HoleBin& bin) {
    table.AddRow({sizes, Counted(bin.count, "piece"), FormatSize(bin.bytes)});
  };
  const auto start_of = [](int bin) {
    const int power = bin + 8;
    constexpr std::array kUnits = {" B", " KiB", " MiB"};
    return absl::StrCat(1 << power % 10, kUnits[power / 10]);
  };
  HoleBin rest;
  for (size_t i = 0; i < holes.size(); ++i) {
    const HoleBin& bin = holes[i];
    if (i + 1 >= kMostRows && holes.size() > kMostRows) {
      rest = {std::max(rest.bin, bin.bin), rest.count + bin.count,
              rest.bytes + bin.bytes};
    } else if (bin.bin == kBinCount - 1) {
      add(start_of(bin.bin) + " or more", bin);
    } else {
      add(absl::StrCat(start_of(bin.bin), " to ", start_of(bin.bin + 1)), bin);
    }
  }
  if (rest.count != 0)
    add(absl::StrCat("under ", start_of(rest.bin + 1)), rest);
  return absl::StrCat("\nFree pieces, by size\n", table.Render());
}

std::string CompletenessText(const State& state) {
  if (state.complete) return "";
  if (state.chunks.empty()) {
    // Only an allocator's own log is expected to.
    if (!state.allocator_name || !state.circumstances.listed_buffers.empty()) {
      return "";
    }
    return "\nThe file lists no chunks, so it cannot show who holds the "
           "memory.\n";
  }
  return absl::StrCat(
      "\n", Paragraph(absl::StrCat(
                "The list of chunks is cut. What follows covers only the ",
                Counted(state.chunks.size(), "chunk"), " in the file.")));
}

}  // namespace

std::string AdviceText(const Conclusion& conclusion) {
  std::string text = Bullets(
      conclusion.label == "history" ? "To lower the peak" : "What to try",
      conclusion.advice);
  if (conclusion.ruled_out.empty()) return text;
  return absl::StrCat(text.empty() ? "\n" : text,
                      Paragraph(conclusion.ruled_out, "  "));
}

std::string TrialsText(const Conclusion& conclusion) {
  if (conclusion.trials.empty()) return "";
  Table table("lrl");
  table.AddRow({"", "needs", "runs"});
  for (const Trial& trial : conclusion.trials) {
    table.AddRow({trial.change,
                  trial.smallest_limit_bytes
                      ? FormatSize(*trial.smallest_limit_bytes)
                      : "-",
                  !trial.runs   ? "cannot tell"
                  : *trial.runs ? "yes"
                                : "no"});
  }
  return absl::StrCat("\nTried by replay\n", table.Render());
}

void AddState(const State& state, const StateExplanation& explanation,
              std::string_view context, const std::vector<std::string>& notes,
              const HolderView& view, Screen& screen) {
  screen.Add(absl::StrCat(Opening(explanation), "\n", Paragraph(context),
                          AdviceText(explanation)));
  if (view.full) screen.Add(TrialsText(explanation));
  // In the user's own terms, they say more than the allocator's figures,
  // unless the memory is not the tensors'.
  const bool holders_lead =
      view.by || (!explanation.holders.kinds.empty() &&
                  explanation.cause.value_or(Cause::kLeak) == Cause::kLeak);
  if (holders_lead) AddHolders(explanation.holders, "chunk", view, screen);
  for (const std::string& note : notes) {
    screen.AddIfRoom("\n" + Paragraph(note));
  }
  screen.AddIfRoom(AccountText(explanation.account));
  screen.AddIfRoom(PlanText(state.circumstances));
  screen.AddIfRoom(CompletenessText(state));
  if (view.full) screen.Add(PictureText(state, explanation));
  screen.AddIfRoom(BlockersText(state, explanation, view.full ? kMostRows : 2));
  if (view.full) screen.Add(HolesText(explanation.holes));
  if (!holders_lead) AddHolders(explanation.holders, "chunk", view, screen);
}

}  // namespace bfc::cli
