#include "dump/formats/logs/pattern.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "allocator/state/figures.h"
#include "dump/formats/logs/passage.h"

namespace bfc::internal::logs {
namespace {

constexpr size_t kReach = 200;
constexpr size_t kLongestNumber = 28;
constexpr size_t kLongestWords = 400;
constexpr size_t kMostRepeats = 128;
constexpr std::string_view kUnits = "KMGTPE";

uint64_t Saturated(double bytes) {
  return static_cast<uint64_t>(std::clamp(bytes, 0.0, 0x1p63));
}

// The range that rounds to `number` units of 1024^power.
std::optional<ByteRange> RangeOf(std::string_view number, int power) {
  const size_t point = number.find('.');
  uint64_t whole = 0;
  if (power == 0 && absl::SimpleAtoi(number, &whole)) {
    return ByteRange::Exactly(whole);
  }
  double value = 0;
  if (!absl::SimpleAtod(number, &value)) return std::nullopt;
  // With no point, it may as well have been rounded down.
  const double error =
      point == std::string_view::npos
          ? 1
          : std::pow(0.1, static_cast<double>(number.size() - point - 1)) / 2;
  const double unit = std::pow(1024.0, power);
  return ByteRange{Saturated(std::floor((value - error) * unit)),
                   Saturated(std::ceil((value + error) * unit))};
}

}  // namespace

class Pattern::Matcher {
 public:
  Matcher(const Passage& passage, size_t at)
      : passage_(passage), text_(passage.text()), at_(at) {}

  std::optional<Match> Run(const Sequence& elements, size_t first) && {
    bool may_be_cut = false;
    for (size_t i = 0; i < elements.size() && !match_.cut; ++i) {
      may_be_cut |= elements[i].may_be_cut;
      if (i < first || Reach(elements[i])) continue;
      if (!may_be_cut) return std::nullopt;
      match_.cut = true;
    }
    match_.end = at_;
    return std::move(match_);
  }

 private:
  using Kind = Element::Kind;

  // Runs `attempt`, and undoes it if it fails.
  template <typename Attempt>
  bool Try(Attempt attempt) {
    const size_t at = at_;
    const size_t fields = match_.fields.size();
    const size_t first_gap = match_.first_gap;
    if (attempt()) return true;
    at_ = at;
    match_.fields.resize(fields);
    match_.first_gap = first_gap;
    return false;
  }

  bool Reach(const Element& element) {
    const size_t last = std::min(at_ + element.reach, text_.size());
    for (size_t start = at_; start <= last; ++start) {
      if (element.reach != 0 && element.kind == Kind::kText &&
          !text_.substr(start).starts_with(element.text.front())) {
        continue;
      }
      const bool found = Try([&] {
        if (element.reach != 0)
          match_.first_gap = std::min(match_.first_gap, at_);
        at_ = start;
        return Read(element);
      });
      if (found) return true;
    }
    return false;
  }

  bool Read(const Element& element) {
    switch (element.kind) {
      case Kind::kText:
        return ReadText(element.text);
      case Kind::kSize:
        return ReadSize(element);
      case Kind::kNumber:
        return ReadNumber(element);
      case Kind::kWords:
        return ReadWords(element);
      case Kind::kSet:
        match_.fields.push_back(
            {element.text, element.argument, RangeOf(element.argument, 0)});
        return true;
      case Kind::kChoice:
        break;
    }
    if (!element.repeats) return Choose(element);
    for (size_t i = 0; i < kMostRepeats && Choose(element); ++i) {
    }
    return true;
  }

  bool Choose(const Element& element) {
    return std::ranges::any_of(element.choices, [this](const Sequence& choice) {
      return Try([&] {
        return std::ranges::all_of(
            choice, [this](const Element& part) { return Reach(part); });
      });
    });
  }

  // People put words and figures in bold, and Python prints "\n" in a repr.
  void SkipMarks() {
    for (int marks = 0; marks < 4 && at_ < text_.size(); ++marks) {
      if (text_[at_] == '*' || text_[at_] == '`') {
        ++at_;
      } else if (text_.substr(at_).starts_with("\\n")) {
        at_ += 2;
      } else {
        return;
      }
    }
  }

  bool ReadText(std::string_view text) {
    return Try([&] {
      for (const char c : text) {
        if (at_ < text_.size() && text_[at_] != c) SkipMarks();
        if (at_ == text_.size() || text_[at_] != c) return false;
        ++at_;
      }
      return true;
    });
  }

  bool IsDigitAt(size_t at) const {
    return at < text_.size() && absl::ascii_isdigit(text_[at]);
  }

  // A number goes on over a line break only if something must follow it.
  std::string ReadDigits(bool ends_line) {
    std::string digits;
    while (digits.size() < kLongestNumber && at_ < text_.size()) {
      if (!digits.empty() &&
          (ends_line ? passage_.GapAt(at_) : passage_.SpaceAt(at_))) {
        break;
      }
      const bool parts_thousands = text_[at_] == ',' && !digits.empty() &&
                                   !passage_.SpaceAt(at_ + 1) &&
                                   IsDigitAt(at_ + 1) && IsDigitAt(at_ + 2) &&
                                   IsDigitAt(at_ + 3) && !IsDigitAt(at_ + 4);
      if (parts_thousands) {
        ++at_;
      } else if (IsDigitAt(at_)) {
        digits += text_[at_++];
      } else {
        break;
      }
    }
    return digits;
  }

  // The power of 1024 that stands here.
  std::optional<int> ReadUnit() {
    if (ReadText("bytes") || ReadText("Bytes")) return 0;
    if (at_ == text_.size()) return std::nullopt;
    // After a gap, a lone letter may begin some other word.
    const bool is_attached = !passage_.GapAt(at_);
    const auto ends_word = [this] {
      return passage_.GapAt(at_) || !absl::ascii_isalpha(text_[at_]);
    };
    if (ReadText("B")) return ends_word() ? std::optional(0) : std::nullopt;
    const size_t power = kUnits.find(text_[at_] == 'k' ? 'K' : text_[at_]);
    if (power == std::string_view::npos) return std::nullopt;
    ++at_;
    const bool is_unit = ReadText("iB") ||
                         (!passage_.GapAt(at_) && ReadText("B")) ||
                         (is_attached && ends_word());
    return is_unit ? std::optional<int>(power + 1) : std::nullopt;
  }

  bool ReadSize(const Element& element) {
    SkipMarks();
    std::string number = ReadDigits(false);
    if (number.empty()) return false;
    if (ReadText(".")) number += "." + ReadDigits(false);
    const std::optional<int> power =
        element.argument.empty()
            ? ReadUnit()
            : static_cast<int>(kUnits.find(element.argument.front())) + 1;
    if (!power) return false;
    match_.fields.push_back({element.text, "", RangeOf(number, *power)});
    return match_.fields.back().value.has_value();
  }

  bool ReadNumber(const Element& element) {
    SkipMarks();
    const std::string number = ReadDigits(element.argument.empty());
    match_.fields.push_back({element.text, number, RangeOf(number, 0)});
    return match_.fields.back().value.has_value();
  }

  bool ReadWords(const Element& element) {
    const size_t size = text_.substr(at_, kLongestWords).find(element.argument);
    if (size == std::string_view::npos) return false;
    match_.fields.push_back({element.text, passage_.Spelled(at_, at_ + size)});
    at_ += size;
    return true;
  }

  const Passage& passage_;
  const std::string_view text_;
  size_t at_;
  Match match_;
};

const Field* Match::Find(std::string_view name) const {
  const auto found =
      std::ranges::find(fields.rbegin(), fields.rend(), name, &Field::name);
  return found == fields.rend() ? nullptr : &*found;
}

Pattern::Pattern(std::string_view text) : elements_(ParseSequence(text)) {}

Pattern::Element Pattern::ParseField(std::string_view text) {
  Element field = {.kind = Element::Kind::kSize};
  if (absl::ConsumePrefix(&text, "#")) field.kind = Element::Kind::kNumber;
  if (absl::ConsumePrefix(&text, "$")) field.kind = Element::Kind::kWords;
  if (absl::StrContains(text, '=')) field.kind = Element::Kind::kSet;
  const size_t end = std::min(text.size(), text.find_first_of("= "));
  field.text = text.substr(0, end);
  field.argument = text.substr(std::min(text.size(), end + 1));
  return field;
}

// Stops before a "|" or "}" that is not its own.
Pattern::Sequence Pattern::ParseSequence(std::string_view& text) {
  using Kind = Element::Kind;
  Sequence sequence;
  Element marks;  // Those that wait for the next element.
  const auto add = [&](Element element) {
    element.reach = std::exchange(marks.reach, 0);
    element.may_begin = std::exchange(marks.may_begin, false);
    element.may_be_cut = std::exchange(marks.may_be_cut, false);
    sequence.push_back(std::move(element));
  };
  while (!text.empty() && text.front() != '|' && text.front() != '}') {
    char c = text.front();
    text.remove_prefix(1);
    if (c == '~') {
      marks.reach += kReach;
    } else if (c == '^') {
      marks.may_begin = true;
    } else if (c == '$') {
      marks.may_be_cut = true;
    } else if (c == '<') {
      const size_t end = text.find('>');
      add(ParseField(text.substr(0, end)));
      text.remove_prefix(end + 1);
    } else if (c == '{') {
      Element choice = {.kind = Kind::kChoice};
      do {
        choice.choices.push_back(ParseSequence(text));
      } while (absl::ConsumePrefix(&text, "|"));
      text.remove_prefix(1);
      choice.repeats = absl::ConsumePrefix(&text, "*");
      add(std::move(choice));
    } else if (c != ' ') {
      if (c == '\\') {
        c = text.front();
        text.remove_prefix(1);
      }
      if (sequence.empty() || sequence.back().kind != Kind::kText ||
          marks.reach != 0 || marks.may_begin || marks.may_be_cut) {
        add({});
      }
      sequence.back().text += c;
    }
  }
  for (size_t i = 0; i + 1 < sequence.size(); ++i) {
    const Kind kind = sequence[i].kind;
    if ((kind == Kind::kNumber || kind == Kind::kWords) &&
        sequence[i + 1].kind == Kind::kText && sequence[i + 1].reach == 0) {
      sequence[i].argument = sequence[i + 1].text;
    }
  }
  return sequence;
}

std::vector<Pattern::Start> Pattern::Starts() const {
  std::vector<Start> starts;
  for (size_t i = 0; i < elements_.size(); ++i) {
    const Element& element = elements_[i];
    if (i != 0 && !element.may_begin) continue;
    if (element.kind == Element::Kind::kText) {
      starts.push_back({element.text, i});
    }
    for (const Sequence& choice : element.choices) {
      if (!choice.empty() && choice.front().kind == Element::Kind::kText) {
        starts.push_back({choice.front().text, i});
      }
    }
  }
  return starts;
}

std::optional<Match> Pattern::MatchAt(const Passage& passage, size_t at,
                                      size_t first_element) const {
  return Matcher(passage, at).Run(elements_, first_element);
}

}  // namespace bfc::internal::logs
