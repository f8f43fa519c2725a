// Undoes what terminals, notebooks and Markdown do to the lines of a log.
#ifndef BFC_DUMP_FORMATS_LOGS_PLAIN_LINES_H_
#define BFC_DUMP_FORMATS_LOGS_PLAIN_LINES_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"

namespace bfc::internal::logs {

// A line as a terminal would show it. It may be one piece of a wrapped line.
struct Line {
  std::string text;      // Never blank; no colours, controls or quote marks.
  size_t width = 0;      // In bytes, quote marks included.
  size_t raw_width = 0;  // The same with colour codes, which `fold` counts.
  bool cut = false;      // The file ends here, without a newline.
  bool echo = false;  // A notebook's copy of an exception that it also shows.
};

class PlainLines {
 public:
  using Sink = absl::FunctionRef<void(Line)>;

  // Gives what one line of the file holds: no line, one, or very many.
  void Add(std::string_view raw, bool terminated, Sink sink);

 private:
  enum class Escape : uint8_t { kNone, kStarted, kParameters };

  bool AddJsonStrings(std::string_view raw, bool terminated, Sink sink);
  void AddText(std::string_view text, bool terminated, bool echo, Sink sink);
  void DropLineNumber(std::string_view& line);
  bool IsVisible(char c);

  bool in_json_ = false;
  int64_t line_number_ = 0;
  Escape escape_ = Escape::kNone;  // Wrapping can split a colour code.
};

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_PLAIN_LINES_H_
