#include "tensor/layout.h"

#include <algorithm>
#include <optional>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"

namespace bfc {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kGenericLetters = "abcdefghijkl";
static_assert(kGenericLetters.size() == Layout::kMaxRank);

// oneDNN's names for the dimensions of activations, weights and recurrent
// layers, each in logical order.
constexpr std::string_view kNamedDimensions[] = {
    "x",    "nc",    "ncw",    "nchw", "ncdhw", "oi",   "oiw",  "oihw", "oidhw",
    "goiw", "goihw", "goidhw", "tn",   "tnc",   "ldnc", "ldio", "ldgo", "ldigo",
};

std::optional<std::string_view> InLogicalOrder(std::string_view letters) {
  if (letters.size() > Layout::kMaxRank) return std::nullopt;
  const std::string_view generic = kGenericLetters.substr(0, letters.size());
  if (std::ranges::is_permutation(letters, generic)) return generic;
  for (const std::string_view named : kNamedDimensions) {
    if (std::ranges::is_permutation(letters, named)) return named;
  }
  return std::nullopt;
}

absl::Status BadTag(std::string_view tag, std::string_view reason) {
  return absl::InvalidArgumentError(
      absl::StrFormat("layout \"%s\": %s", absl::CHexEscape(tag), reason));
}

}  // namespace

absl::StatusOr<Layout> Layout::Parse(std::string_view tag) {
  // Capitals mark blocked dimensions, so without blocks they mean nothing, and
  // NHWC is what other frameworks call nhwc.
  if (tag.find_first_of(kDigits) == std::string_view::npos &&
      std::ranges::all_of(tag, absl::ascii_isupper) && !tag.empty()) {
    return Parse(absl::AsciiStrToLower(tag));
  }
  Layout layout(tag);
  if (layout.is_any()) tag = "";

  const std::string_view outer = tag.substr(0, tag.find_first_of(kDigits));
  const std::string letters = absl::AsciiStrToLower(outer);
  const std::optional<std::string_view> logical = InLogicalOrder(letters);
  if (!logical) {
    return BadTag(tag,
                  "not a oneDNN format tag of at most 12 dimensions, such as "
                  "nchw, nhwc, nChw8c, OIhw16i16o or abcd");
  }
  for (const char letter : letters) {
    layout.order_.push_back(logical->find(letter));
  }

  std::string expected = letters;
  for (std::string_view rest = tag.substr(outer.size()); !rest.empty();) {
    const size_t end = rest.find_first_not_of(kDigits);
    Block block;
    if (end == std::string_view::npos ||
        !absl::SimpleAtoi(rest.substr(0, end), &block.size) ||
        block.size == 0 || letters.find(rest[end]) == std::string::npos) {
      return BadTag(tag,
                    "a block is a positive size and then one of the "
                    "dimensions in lower case, as in nChw8c");
    }
    block.dimension = logical->find(rest[end]);
    layout.blocks_.push_back(block);
    expected[letters.find(rest[end])] = absl::ascii_toupper(rest[end]);
    rest.remove_prefix(end + 1);
  }
  if (outer != expected) {
    return BadTag(tag, absl::StrFormat(
                           "capitals mark the dimensions that have blocks; did "
                           "you mean %s%s?",
                           expected, tag.substr(outer.size())));
  }
  return layout;
}

}  // namespace bfc
