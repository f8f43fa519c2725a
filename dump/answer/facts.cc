#include "dump/answer/facts.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace bfc {

void Facts::Quote(std::string_view name, std::string text) {
  texts_[std::string(name)] = std::move(text);
}

std::string_view Facts::TextOf(std::string_view name) const {
  const auto found = texts_.find(name);
  return found == texts_.end() ? std::string_view() : found->second;
}

bool Facts::Hold(std::string_view when) const {
  for (const std::string_view term :
       absl::StrSplit(when, ' ', absl::SkipEmpty())) {
    bool holds = false;
    for (std::string_view word : absl::StrSplit(term, '|')) {
      const bool negated = absl::ConsumePrefix(&word, "!");
      holds |= TextOf(word).empty() == negated;
    }
    if (!holds) return false;
  }
  return true;
}

std::string Facts::Topic(std::string_view name,
                         std::span<const Phrase> phrases) const {
  for (auto [topic, when, text] : phrases) {
    if (topic != name || !Hold(when)) continue;
    if (std::optional<std::string> filled = Expand(text, phrases)) {
      return *std::move(filled);
    }
  }
  return std::string(TextOf(name));
}

std::optional<std::string> Facts::Expand(
    std::string_view& text, std::span<const Phrase> phrases) const {
  std::string filled;
  bool whole = true;
  for (; !text.empty() && text.front() != '|' && text.front() != '}';
       text.remove_prefix(1)) {
    if (text.front() == '{') {
      std::optional<std::string> chosen;
      while (text.front() != '}') {
        text.remove_prefix(1);
        std::optional<std::string> choice = Expand(text, phrases);
        if (!chosen) chosen = std::move(choice);
      }
      whole &= chosen.has_value();
      filled += chosen.value_or("");
    } else if (text.front() == '<') {
      std::string_view name = text.substr(1, text.find('>') - 1);
      text.remove_prefix(name.size() + 1);
      if (absl::ConsumeSuffix(&name, "?")) {
        whole &= Hold(name);
      } else {
        const std::string words = Topic(name, phrases);
        whole &= !words.empty();
        filled += words;
      }
    } else {
      filled += text.front();
    }
  }
  return whole ? std::optional(filled) : std::nullopt;
}

std::string Facts::Fill(std::string_view text,
                        std::span<const Phrase> phrases) const {
  return Expand(text, phrases).value_or("");
}

std::string Facts::Undefined(const Phrase& row,
                             std::span<const Phrase> phrases) const {
  std::string names(row.when);
  for (const std::string_view part : absl::StrSplit(row.text, '>')) {
    names += part.substr(std::min(part.find('<'), part.size()));
  }
  std::string undefined;
  for (const std::string_view name :
       absl::StrSplit(names, absl::ByAnyChar(" |!<?"), absl::SkipEmpty())) {
    if (!texts_.contains(name) &&
        std::ranges::find(phrases, name, &Phrase::topic) == phrases.end()) {
      absl::StrAppend(&undefined, " ", name);
    }
  }
  return undefined;
}

}  // namespace bfc
