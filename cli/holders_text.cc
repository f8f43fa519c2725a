#include "cli/holders_text.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "allocator/base/byte_size.h"
#include "cli/text.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/stack_names.h"

namespace bfc::cli {
namespace {

constexpr size_t kUsualRows = 6;
constexpr size_t kUsualCalls = 4;
constexpr size_t kLineNameWidth = 72;

// Its rows add up to all that is held.
class HolderTable {
 public:
  HolderTable(const Holders& holders, std::string_view unit, size_t most_rows)
      : holders_(holders), unit_(unit), most_rows_(most_rows) {}

  // Says whether the row is shown, and not left to the others.
  bool Add(uint64_t count, uint64_t bytes, std::string label) {
    AddTo(listed_, count, bytes);
    if (++rows_ > most_rows_) {
      AddTo(others_, count, bytes);
      return false;
    }
    Show(count, bytes, std::move(label));
    return true;
  }

  void AddPart(const Holding& part) {
    table_.AddRow({"", "", FormatSize(part.bytes),
                   "  " + Shortened(part.name, kLineNameWidth)});
  }

  // `unlisted` names what no row has covered.
  std::string Render(std::string_view by, std::string_view unlisted = "") && {
    if (rows_ > most_rows_) {
      Show(others_.count, others_.bytes,
           absl::StrCat("(", Counted(rows_ - most_rows_, "other"), ")"));
    }
    if (listed_.count < holders_.count) {
      Show(holders_.count - listed_.count, holders_.bytes - listed_.bytes,
           std::string(unlisted));
    }
    return absl::StrCat("\nLargest holders, by ", by, "\n", table_.Render());
  }

 private:
  static void AddTo(Holding& sum, uint64_t count, uint64_t bytes) {
    sum.count += count;
    sum.bytes += bytes;
  }

  void Show(uint64_t count, uint64_t bytes, std::string label) {
    table_.AddRow({FormatSize(bytes), Percent(bytes, holders_.bytes),
                   Counted(count, unit_), std::move(label)});
  }

  const Holders& holders_;
  const std::string_view unit_;
  const size_t most_rows_;
  Table table_{"rrrl"};
  size_t rows_ = 0;
  Holding listed_;
  Holding others_;
};

std::string KindsText(const Holders& holders) {
  Table table("lrrl");
  for (const KindHolding& held : holders.kinds) {
    table.AddRow({std::string(KindLabel(held.kind)), FormatSize(held.bytes),
                  Percent(held.bytes, holders.bytes), held.detail});
  }
  return absl::StrCat(
      "\nWhat the tensors are\n", table.Render(),
      holders.kinds_hint.empty() ? "" : Paragraph(holders.kinds_hint, "  "));
}

void AddLines(const Holders& holders, const HolderView& view,
              HolderTable& table) {
  for (const LineHolding& line : holders.by_line) {
    const std::string label = absl::StrCat(line.line, " ", line.function);
    if (!table.Add(line.count, line.bytes, Shortened(label))) continue;
    // Unless more is asked for, only what holds a twentieth of the whole.
    const size_t most = view.top.value_or(kUsualCalls);
    for (size_t i = 0; i < std::min(line.calls.size(), most); ++i) {
      if (!view.by && !view.top && line.calls[i].bytes < holders.bytes / 20) {
        break;
      }
      table.AddPart(line.calls[i]);
    }
  }
}

std::string GroupText(const Holders& holders, std::string_view unit,
                      const HolderView& view, Grouping by) {
  if (holders.kinds.empty() && by != Grouping::kOperator &&
      by != Grouping::kSize) {
    return "\n" + Paragraph(
                      "The file has no Python stacks, so its holders can be "
                      "grouped only by operator or size. `bfc run --watch` and "
                      "`bfc run --stacks` record them.");
  }
  HolderTable table(holders, unit, view.top.value_or(kUsualRows));
  switch (by) {
    case Grouping::kKind:
      return KindsText(holders);
    case Grouping::kLine:
      AddLines(holders, view, table);
      return std::move(table).Render("line of your code", "(line unknown)");
    case Grouping::kModule:
      for (const Holding& held : holders.by_module) {
        table.Add(held.count, held.bytes, Shortened(held.name, kLineNameWidth));
      }
      return std::move(table).Render("module", "(no stack)");
    case Grouping::kOperator:
      for (const Holding& held : holders.by_operator) {
        table.Add(held.count, held.bytes, OperatorLabel(held.name));
      }
      return std::move(table).Render("operator");
    case Grouping::kSize:
      for (const SizeHolding& held : holders.by_size) {
        table.Add(held.count, held.bytes(),
                  absl::StrCat("of ", FormatSize(held.size)));
      }
      return std::move(table).Render("size");
  }
  return "";
}

std::vector<Grouping> MostTelling(const Holders& holders) {
  if (!holders.by_line.empty()) return {Grouping::kKind, Grouping::kLine};
  if (!holders.by_module.empty()) return {Grouping::kKind, Grouping::kModule};
  const std::vector<Holding>& operators = holders.by_operator;
  if (operators.empty() ||
      (operators.size() == 1 && operators[0].name.empty())) {
    return {Grouping::kSize};
  }
  return {Grouping::kOperator, Grouping::kSize};
}

}  // namespace

std::string HoldersText(const Holders& holders, std::string_view unit,
                        const HolderView& view) {
  if (holders.by_size.empty()) return "";
  if (view.by) return GroupText(holders, unit, view, *view.by);
  std::string text;
  for (const Grouping by : MostTelling(holders)) {
    text += GroupText(holders, unit, view, by);
  }
  if (holders.kinds.empty() && !holders.kinds_hint.empty()) {
    text += Paragraph(holders.kinds_hint, "  ");
  }
  return text;
}

std::string OperatorLabel(std::string_view name) {
  return name.empty() ? "(unnamed)" : Shortened(name);
}

}  // namespace bfc::cli
