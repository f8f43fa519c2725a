#include "cli/holder_flags.h"

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cli/command.h"
#include "cli/holders_text.h"

namespace bfc::cli {
namespace {

constexpr std::pair<std::string_view, Grouping> kGroupings[] = {
    {"line", Grouping::kLine},         {"module", Grouping::kModule},
    {"operator", Grouping::kOperator}, {"kind", Grouping::kKind},
    {"size", Grouping::kSize},
};
constexpr std::string_view kChoices = "line, module, operator, kind or size";

}  // namespace

void HolderFlags::Declare(Flags& flags) {
  flags.Option("--by", "GROUP", by_,
               absl::StrCat("Group the holders by ", kChoices));
  flags.Number("--top", top_,
               "How many holders to list; by default 6, or 20 in JSON");
}

absl::StatusOr<HolderView> HolderFlags::ToView() const {
  HolderView view = {.top = top_};
  if (!by_) return view;
  for (const auto& [name, grouping] : kGroupings) {
    if (absl::EqualsIgnoreCase(name, *by_)) view.by = grouping;
  }
  if (view.by) return view;
  return absl::InvalidArgumentError(
      absl::StrCat("--by takes ", kChoices, ", not \"", *by_, "\""));
}

}  // namespace bfc::cli
