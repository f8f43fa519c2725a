#include "dump/formats/logs/prefix.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "re2/re2.h"

namespace bfc::internal::logs {
namespace {

// Prefixes are not always UTF-8: wrapping splits characters.
constexpr LazyRE2 kChanging = {
    // Dates and times.
    R"(\d{4}[-/]\d\d[-/]\d\d[T_]?|\b\d\d?/\d\d?/\d{2,4},?|\b[IWEF]\d{4}|)"
    R"(\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b,?|)"
    R"(\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.? ?\d\d?)"
    R"((, ?\d{4},?)?|)"
    R"(\d\d?:\d\d:\d+([.,]\d+)?(Z|[+-]\d\d:?\d\d)?( ?[AP]M)?:?|)"
    R"(\b\d\d:\d\d\b( ?[AP]M)?|)"
    // Seconds since some start; Kaggle adds the line's number.
    R"(^\W*\d+\.\d+([\]) ]|$)( *\d+( |$))?|)"
    R"(\d+\.\d+s( *\d+)?|\d+\.\d{3,}|\d{10,}|)"
    // The line's number.
    R"(^\d+( |$)|)"
    // Severity.
    R"(\b((?i:info|warning|warn|error|debug)|[IWEF])\b|)"
    // The start of a message that goes on to the record.
    R"(\[\w:onnxruntime.*|[\w.]*(Error|Exception).*|)"
    R"((Non-zero|Execution ?of|Resource ?exh|RESOURCE_EXH|OP_REQUIRES).*)",
    RE2::Latin1};

constexpr LazyRE2 kThread = {R"((?:\.\d{6}| [IWEF] ) ?(\d{1,9})$)",
                             RE2::Latin1};
constexpr LazyRE2 kClock = {R"((\d\d?):(\d\d):(\d+(?:\.\d+)?) ?([AP]M)?)",
                            RE2::Latin1};

bool IsPathCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '/' ||
         c == '\\' || c == '-';
}

// Drops the logger's "path/file.cc:123]" and all that follows it.
std::string_view BeforeSourceLocation(std::string_view prefix) {
  const size_t extension = prefix.rfind(".cc:");
  if (extension == std::string_view::npos) return prefix;
  size_t start = extension;
  while (start > 0 && IsPathCharacter(prefix[start - 1])) --start;
  if (prefix[start] == '\\' && start >= 2 && prefix[start - 1] == ':') {
    start -= 2;  // A drive letter.
  }
  // Where wrapping ate a space, the time or thread has run into the path.
  return prefix.substr(0, prefix.find_first_not_of("0123456789.-", start));
}

}  // namespace

Prefix ParsePrefix(std::string_view prefix) {
  Prefix parsed;
  std::string_view rest =
      absl::StripTrailingAsciiWhitespace(BeforeSourceLocation(prefix));
  re2::StringPiece digits;
  if (!rest.empty() && absl::ascii_isdigit(rest.back())) {
    const std::string_view tail =
        rest.substr(rest.size() > 20 ? rest.size() - 20 : 0);
    if (RE2::PartialMatch(tail, *kThread, &digits)) {
      parsed.thread = std::stoul(std::string(digits));
      rest.remove_suffix(digits.size());
    }
  }
  parsed.process = rest;
  RE2::GlobalReplace(&parsed.process, *kChanging, " ");
  absl::RemoveExtraAsciiWhitespace(&parsed.process);
  return parsed;
}

double ClockOf(std::string_view prefix) {
  int hours = 0;
  int minutes = 0;
  double seconds = 0;
  std::string half;
  if (!RE2::PartialMatch(prefix, *kClock, &hours, &minutes, &seconds, &half)) {
    return -1;
  }
  if (!half.empty()) hours = hours % 12 + (half == "PM" ? 12 : 0);
  return hours * 3600 + minutes * 60 + seconds;
}

}  // namespace bfc::internal::logs
