#include "cli/diff_text.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "cli/text.h"
#include "dump/analysis/diff.h"

namespace bfc::cli {
namespace {

constexpr size_t kMostRows = 6;  // Of growth, and again of shrinkage.

uint64_t Magnitude(int64_t bytes) { return std::abs(bytes); }

std::string WithSign(int64_t bytes) {
  return absl::StrCat(bytes > 0 ? "+" : "", bytes < 0 ? "-" : "",
                      FormatSize(Magnitude(bytes)));
}

std::string Label(const std::string& name) {
  return name.empty() ? "(unnamed)" : Shortened(name, 36);
}

// Exact, since sizes that differ little would look alike.
std::string Label(uint64_t size) { return WithCommas(size); }

std::string FiguresTable(const State& before, const State& after) {
  const Figures old = FiguresOf(before);
  const Figures now = FiguresOf(after);
  Table table("lrr");
  table.AddRow({"", "before", "after"});
  for (const auto& [name, figure] :
       {std::pair("in use", &Figures::bytes_in_use),
        {"padding in that", &Figures::padding_bytes},
        {"free", &Figures::free_bytes},
        {"largest free piece", &Figures::largest_free_bytes},
        {"limit", &Figures::limit_bytes}}) {
    if (!(old.*figure) && !(now.*figure)) continue;
    table.AddRow({name, old.*figure ? FormatRange(*(old.*figure)) : "-",
                  now.*figure ? FormatRange(*(now.*figure)) : "-"});
  }
  return table.Render();
}

template <typename Key>
std::string ChangeTable(std::string_view title, const std::string& heading,
                        const std::vector<Change<Key>>& changes) {
  if (changes.empty()) return "";
  Table table("lrrrr");
  table.AddRow({heading, "change", "before", "after", "chunks"});
  for (size_t i = 0; i < changes.size(); ++i) {
    if (i == kMostRows && changes.size() > 2 * kMostRows + 1) {
      table.AddRow(
          {absl::StrCat("(", WithCommas(changes.size() - 2 * kMostRows),
                        " more)"),
           "", "", "", ""});
      i = changes.size() - kMostRows;
    }
    const Change<Key>& change = changes[i];
    table.AddRow({Label(change.key), WithSign(change.growth()),
                  FormatSize(change.before.bytes),
                  FormatSize(change.after.bytes),
                  absl::StrCat(WithCommas(change.before.chunks), " -> ",
                               WithCommas(change.after.chunks))});
  }
  return absl::StrCat("\n", title, "\n", table.Render());
}

std::string StayedText(const State& after, const ChunkDiff& diff) {
  const auto beyond = [&diff](Amount all) {
    return absl::StrFormat("%s (%s)",
                           Counted(all.chunks - diff.stayed.chunks, "chunk"),
                           FormatSize(all.bytes - diff.stayed.bytes));
  };
  const std::string text = Paragraph(absl::StrFormat(
      "%s (%s) stayed in place, %s went and %s came.%s",
      Counted(diff.stayed.chunks, "chunk"), FormatSize(diff.stayed.bytes),
      beyond(diff.before), beyond(diff.after),
      diff.stayed_chunks.empty() ? "" : " The largest that stayed:"));
  Table table("lrl");
  for (size_t i = 0; i < std::min(diff.stayed_chunks.size(), kMostRows); ++i) {
    const Chunk& chunk = diff.stayed_chunks[i];
    table.AddRow({absl::StrFormat("%#x", chunk.address), FormatSize(chunk.size),
                  Shortened(after.names[chunk.op_name], 44)});
  }
  return absl::StrCat("\n", text, table.Render());
}

}  // namespace

std::string GrowthPhrase(InUseGrowth growth) {
  if (growth.least == 0 && growth.most == 0) return "did not change";
  if (growth.least > 0) {
    return "grew by " +
           FormatRange({Magnitude(growth.least), Magnitude(growth.most)});
  }
  if (growth.most < 0) {
    return "shrank by " +
           FormatRange({Magnitude(growth.most), Magnitude(growth.least)});
  }
  return absl::StrCat("changed by between ", WithSign(growth.least), " and ",
                      WithSign(growth.most));
}

std::string DiffText(const State& before, const State& after,
                     const std::optional<ChunkDiff>& diff) {
  const std::optional<InUseGrowth> growth = GrowthBetween(before, after);
  std::string text = absl::StrCat(
      Paragraph(growth ? "The memory in use " + GrowthPhrase(*growth) + "."
                       : "The files do not both say how much is in use."),
      "\n", FiguresTable(before, after));
  if (!diff) {
    return absl::StrCat(
        text, "\n",
        Paragraph(absl::StrCat(
            before.complete  ? "The second state has no"
            : after.complete ? "The first state has no"
                             : "Neither state has a",
            " whole list of chunks, so only the totals are compared.")));
  }
  if (before.names.size() > 1 || after.names.size() > 1) {
    text += ChangeTable("By operator", "operator", diff->by_operator);
  }
  return absl::StrCat(text, ChangeTable("By size", "bytes each", diff->by_size),
                      StayedText(after, *diff));
}

}  // namespace bfc::cli
