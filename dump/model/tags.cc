#include "dump/model/tags.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "allocator/state/circumstances.h"

namespace bfc {

void AddTags(std::string_view tags, Circumstances& told) {
  for (const std::string_view tag :
       absl::StrSplit(tags, ' ', absl::SkipEmpty())) {
    std::string entry = absl::StrCat("<", tag, ">");
    if (std::ranges::find(told.remedies, entry) == told.remedies.end()) {
      told.remedies.push_back(std::move(entry));
    }
  }
}

void AddTags(const Circumstances& from, Circumstances& told) {
  for (const std::string& remedy : from.remedies) {
    AddTags(AsTag(remedy).value_or(""), told);
  }
}

std::optional<std::string_view> AsTag(std::string_view remedy) {
  // Older releases stored "<shrink>" for the framework's usual advice.
  if (!remedy.starts_with('<') || !remedy.ends_with('>') ||
      remedy == "<shrink>") {
    return std::nullopt;
  }
  return remedy.substr(1, remedy.size() - 2);
}

}  // namespace bfc
