#include "cli/state_text.h"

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
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "cli/text.h"
#include "dump/analysis/blockers.h"
#include "dump/analysis/explain_state.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/picture.h"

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
    absl::StrAppend(&text, " ", FormatRange(*figures.bytes_in_use),
                    " is in use and ", FormatRange(*figures.free_bytes),
                    " is free.");
  }
  return Paragraph(text);
}

std::string FreeDetail(const State& state,
                       const StateExplanation& explanation) {
  std::vector<std::string> parts;
  uint64_t pieces = 0;
  for (const HoleBin& bin : explanation.holes) pieces += bin.count;
  if (state.complete && pieces != 0) parts.push_back(Counted(pieces, "piece"));
  if (const auto& largest = explanation.figures.largest_free_bytes;
      largest && largest->high != 0 && !(state.complete && pieces == 1)) {
    parts.push_back(absl::StrCat("largest ", FormatRange(*largest)));
  }
  return absl::StrJoin(parts, ", ");
}

std::string BudgetText(const State& state,
                       const StateExplanation& explanation) {
  const Figures& figures = explanation.figures;
  uint64_t whole = 0;
  std::string title = "Where the memory went";
  if (figures.limit_bytes) {
    whole = figures.limit_bytes->high;
    title = absl::StrCat("Where the limit of ",
                         FormatRange(*figures.limit_bytes), " went");
  } else if (state.complete) {
    whole = figures.bytes_in_use->high + figures.free_bytes->high;
    title = absl::StrCat("Where the pool of ", FormatSize(whole),
                         " went (the file gives no limit)");
  }

  Table table("lrrl");
  const auto add = [&](const std::string& label,
                       const std::optional<ByteRange>& range,
                       const std::string& detail = "") {
    if (!range) return;
    const uint64_t spread = range->high - range->low;
    const bool has_share = whole != 0 && spread <= whole / 100;
    table.AddRow({label, FormatRange(*range),
                  has_share ? Percent(range->low + spread / 2, whole) : "",
                  detail});
  };
  if (explanation.requested_bytes) {
    add("requested by tensors", explanation.requested_bytes);
    add("padding", figures.padding_bytes);
  } else {
    add("in use", figures.bytes_in_use);
  }
  add("free in the pool", figures.free_bytes, FreeDetail(state, explanation));
  if (explanation.pending_chunks != 0) {
    add("  of which pending", ByteRange::Exactly(explanation.pending_bytes),
        Counted(explanation.pending_chunks, "chunk") + " waiting for a stream");
  }
  // With no other figure, this would only repeat the limit.
  if (figures.bytes_in_use || figures.room_bytes) {
    const std::optional<ByteRange>& room = explanation.never_obtained_bytes;
    add(figures.page_size ? "not held" : "never obtained", room,
        room && room->high != 0 ? "within the limit, outside the pool" : "");
  }
  std::string rows = table.Render();
  if (figures.outside_bytes && figures.outside_bytes->low != 0) {
    rows += Paragraph(
        absl::StrCat("Other processes and the driver hold ",
                     FormatRange(*figures.outside_bytes), " of the device."),
        "  ");
  }
  return rows.empty() ? "" : absl::StrCat("\n", title, "\n", rows);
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

std::string BlockerTable(const State& state, const Blockers& blockers) {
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
  const size_t hidden = live.size() - std::min(live.size(), kMostRows);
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
                         const StateExplanation& explanation) {
  const std::optional<Blockers>& blockers = explanation.blockers;
  if (explanation.verdict != Verdict::kFragmentation ||
      (!blockers && (!state.complete || CouldGrow(explanation.figures)))) {
    return "";
  }
  if (!blockers) {
    return absl::StrCat(
        "\nIn the way\n",
        Paragraph(explanation.figures.page_size
                      ? "No single tensor: no stretch of the pages held is as "
                        "long as the request."
                      : "No tensor: every region is smaller than the request, "
                        "so freeing chunks within one would not help.",
                  "  "));
  }
  if (blockers->live_chunks == 0) {
    return absl::StrCat(
        "\nIn the way\n",
        Paragraph("No tensor: free chunks that would hold the request lie side "
                  "by side, but cannot merge while some are pending.",
                  "  "));
  }
  return absl::StrCat(
      "\nIn the way\n",
      Paragraph(
          absl::StrFormat("The cheapest place for the request is a stretch of "
                          "%s, blocked by %s holding %s:",
                          FormatSize(blockers->run_bytes),
                          Counted(blockers->live_chunks, "live chunk"),
                          FormatSize(blockers->live_bytes)),
          "  "),
      BlockerTable(state, *blockers));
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
    return "\nThe file lists no chunks, so it cannot show who holds the "
           "memory.\n";
  }
  return absl::StrCat(
      "\n", Paragraph(absl::StrCat(
                "The list of chunks is cut. What follows covers only the ",
                Counted(state.chunks.size(), "chunk"), " in the file.")));
}

}  // namespace

std::string OperatorLabel(std::string_view name) {
  return name.empty() ? "(unnamed)" : Shortened(name);
}

std::string AdviceText(const std::vector<std::string>& advice) {
  if (advice.empty()) return "";
  std::string text = "\nWhat to try\n";
  for (const std::string& item : advice) text += Paragraph(item, "  - ");
  return text;
}

std::string HoldersText(const Holders& holders, std::string_view unit) {
  if (holders.by_size.empty()) return "";
  uint64_t total = 0;
  for (const SizeHolding& held : holders.by_size) total += held.bytes();

  std::string text;
  const std::vector<OperatorHolding>& operators = holders.by_operator;
  if (operators.size() > 1 || !operators[0].name.empty()) {
    Table table("rrrl");
    OperatorHolding rest;
    for (size_t i = 0; i < operators.size(); ++i) {
      const OperatorHolding& held = operators[i];
      if (i >= kMostRows) {
        rest.count += held.count;
        rest.bytes += held.bytes;
        continue;
      }
      table.AddRow({FormatSize(held.bytes), Percent(held.bytes, total),
                    Counted(held.count, unit), OperatorLabel(held.name)});
    }
    if (rest.count != 0) {
      table.AddRow(
          {FormatSize(rest.bytes), Percent(rest.bytes, total),
           Counted(rest.count, unit),
           absl::StrCat("(", Counted(operators.size() - kMostRows, "other"),
                        ")")});
    }
    absl::StrAppend(&text, "\nLargest holders, by operator\n", table.Render());
  }

  Table table("rrrl");
  for (size_t i = 0; i < std::min(holders.by_size.size(), kMostRows); ++i) {
    const SizeHolding& held = holders.by_size[i];
    table.AddRow({FormatSize(held.bytes()), Percent(held.bytes(), total),
                  Counted(held.count, unit),
                  absl::StrCat("of ", FormatSize(held.size))});
  }
  absl::StrAppend(&text, "\nLargest holders, by size\n", table.Render());
  return text;
}

std::string StateText(const State& state, const StateExplanation& explanation,
                      std::string_view context) {
  return absl::StrCat(
      Opening(explanation), "\n", Paragraph(context),
      AdviceText(explanation.advice), BudgetText(state, explanation),
      CompletenessText(state), PictureText(state, explanation),
      BlockersText(state, explanation), HolesText(explanation.holes),
      HoldersText(explanation.holders, "chunk"));
}

}  // namespace bfc::cli
