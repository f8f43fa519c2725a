// Who holds memory, for a person.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "allocator/base/byte_size.h"
#include "cli/answer_text.h"
#include "cli/command.h"
#include "cli/text.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/stack_names.h"

namespace bfc::cli {
namespace {

constexpr size_t kUsualRows = 6;
constexpr size_t kFewRows = 3;
constexpr size_t kLineNameWidth = 72;

constexpr std::pair<std::string_view, Grouping> kGroupings[] = {
    {"line", Grouping::kLine},         {"module", Grouping::kModule},
    {"operator", Grouping::kOperator}, {"kind", Grouping::kKind},
    {"size", Grouping::kSize},
};
constexpr std::string_view kChoices = "line, module, operator, kind or size";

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

void AddLines(const Holders& holders, const HolderView& view, size_t rows,
              HolderTable& table) {
  for (const LineHolding& line : holders.by_line) {
    const std::string label = absl::StrCat(line.line, " ", line.function);
    if (!table.Add(line.count, line.bytes, Shortened(label))) continue;
    // Unless more is asked for, only what holds a twentieth of the whole.
    const size_t most = view.top.value_or((2 * rows + 1) / 3);
    for (size_t i = 0; i < std::min(line.calls.size(), most); ++i) {
      if (!view.by && !view.top && line.calls[i].bytes < holders.bytes / 20) {
        break;
      }
      table.AddPart(line.calls[i]);
    }
  }
}

std::string GroupText(const Holders& holders, std::string_view unit,
                      const HolderView& view, Grouping by, size_t rows) {
  if (holders.kinds.empty() && by != Grouping::kOperator &&
      by != Grouping::kSize) {
    return "\n" + Paragraph(
                      "The file has no Python stacks, so its holders can be "
                      "grouped only by operator or size. `bfc run --watch` and "
                      "`bfc run --stacks` record them.");
  }
  HolderTable table(holders, unit, view.top.value_or(rows));
  switch (by) {
    case Grouping::kKind:
      return KindsText(holders);
    case Grouping::kLine:
      AddLines(holders, view, rows, table);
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

void HolderFlags::Declare(Flags& flags) {
  flags.Option("--by", "GROUP", by_,
               absl::StrCat("Group the holders by ", kChoices));
  flags.Number("--top", top_,
               "How many holders to list; by default a few, or 20 in JSON");
  flags.Switch("--full", full_,
               "Every section and all advice, not only what fits one screen");
}

absl::StatusOr<HolderView> HolderFlags::ToView() const {
  HolderView view = {.top = top_, .full = full_};
  if (!by_) return view;
  for (const auto& [name, grouping] : kGroupings) {
    if (absl::EqualsIgnoreCase(name, *by_)) view.by = grouping;
  }
  if (view.by) return view;
  return absl::InvalidArgumentError(
      absl::StrCat("--by takes ", kChoices, ", not \"", *by_, "\""));
}

void AddHolders(const Holders& holders, std::string_view unit,
                const HolderView& view, Screen& screen) {
  if (holders.by_size.empty()) return;
  for (const Grouping by :
       view.by ? std::vector{*view.by} : MostTelling(holders)) {
    if (view.by || view.top || view.full) {
      screen.AddWhole(GroupText(holders, unit, view, by, kUsualRows));
      continue;
    }
    // Where the kinds tell little, the lines need the room.
    if (by == Grouping::kKind &&
        holders.BytesOf(TensorKind::kOther) > holders.bytes / 2) {
      continue;
    }
    for (size_t rows = kFewRows; rows != 0; --rows) {
      if (screen.AddIfRoom(GroupText(holders, unit, view, by, rows))) break;
    }
  }
  if (!view.by && holders.kinds.empty() && !holders.kinds_hint.empty()) {
    screen.AddIfRoom(Paragraph(holders.kinds_hint, "  "));
  }
}

std::string OperatorLabel(std::string_view name) {
  return name.empty() ? "(unnamed)" : Shortened(name);
}

}  // namespace bfc::cli
