// The patterns in which short messages are written down.
//
//   text          Itself. Spaces do not count, and \ escapes a mark.
//   <name>        A size such as 2.31 GiB, 8.00M or 512 bytes. KB, MB and GB
//                 are binary, as in every program that prints these messages.
//   <name GiB>    A number in that unit.
//   <#name>       A whole number, with or without commas.
//   <$name>       Any text, up to the text that follows it in the pattern.
//   <name=value>  Matches nothing, and sets the field.
//   {a|b}         The first that matches; {a|} is optional, and {a}* repeats.
//   ~             Up to 200 characters, as few as the next element allows.
//   ^             A paste may begin here.
//   $             What follows may be cut off.
#ifndef BFC_DUMP_FORMATS_LOGS_PATTERN_H_
#define BFC_DUMP_FORMATS_LOGS_PATTERN_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "allocator/state/figures.h"
#include "dump/formats/logs/passage.h"

namespace bfc::internal::logs {

struct Field {
  std::string_view name;
  std::string text;                // Empty for a size.
  std::optional<ByteRange> value;  // Empty for text.
};

struct Match {
  std::vector<Field> fields;  // In the message's order.
  size_t end = 0;
  size_t first_gap = std::string_view::npos;  // Where a ~ first matched.
  bool cut = false;

  // The last of that name, or null.
  const Field* Find(std::string_view name) const;
};

class Pattern {
 public:
  // Where a match may begin: at `anchor`, which has no spaces.
  struct Start {
    std::string anchor;
    size_t element = 0;
  };

  // Requires that `text` is well formed and begins with text or a choice of it.
  explicit Pattern(std::string_view text);

  std::vector<Start> Starts() const;
  // The fields' names point into the pattern.
  std::optional<Match> MatchAt(const Passage& passage, size_t at,
                               size_t first_element = 0) const;

 private:
  struct Element;
  using Sequence = std::vector<Element>;
  struct Element {
    enum class Kind : uint8_t { kText, kSize, kNumber, kWords, kSet, kChoice };
    Kind kind = Kind::kText;
    std::string text;      // Or the field's name.
    std::string argument;  // The unit, the value, or the text that follows.
    std::vector<Sequence> choices;
    size_t reach = 0;  // How much may stand before it.
    bool repeats = false;
    bool may_begin = false;
    bool may_be_cut = false;
  };
  class Matcher;

  static Sequence ParseSequence(std::string_view& text);
  static Element ParseField(std::string_view text);

  Sequence elements_;
};

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_PATTERN_H_
