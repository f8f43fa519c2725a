// Text for a terminal.
#ifndef BFC_CLI_TEXT_H_
#define BFC_CLI_TEXT_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "dump/answer/words.h"  // IWYU pragma: export

namespace bfc::cli {

// `text` with control characters and broken UTF-8 spelled out, as in "\x1b".
// Whatever comes from a file goes through here; Paragraph, Table and Warn do
// that themselves.
std::string Printable(std::string_view text);

// Printable, and cut in the middle to at most `width` columns, of which a third
// or `head` come before the cut.
std::string CutToWidth(std::string_view text, size_t width, size_t head = 0);
// The same if standard output is a terminal; otherwise only printable.
std::string Shortened(std::string_view text, size_t width = 56);

// Wrapped at 100 columns, ending in a newline. Later lines align with the text
// after `lead`, such as "  - ".
std::string Paragraph(std::string_view text, std::string_view lead = "");

// An empty line, `title` and a paragraph for each item. Empty if there are
// none.
std::string Bullets(std::string_view title,
                    const std::vector<std::string>& items);

// Prints "bfc: MESSAGE" on standard error.
void Warn(std::string_view message);

// One report's text. Unless it is `full`, that is at most 30 lines of 100
// columns, of which the last says where the rest is.
class Screen {
 public:
  explicit Screen(bool full) : full_(full) {}

  // `section` is whole lines. It is left out unless all of it fits.
  bool AddIfRoom(std::string_view section);
  void Add(std::string_view section);
  // What the user asked for is never cut, and takes no room from the rest.
  void AddWhole(std::string_view section) { text_ += section; }
  std::string Render() const;

 private:
  const bool full_;
  std::string text_;
  size_t lines_ = 0;
};

class Table {
 public:
  // `alignment` has an 'l' or an 'r' for each column. A heading is a row like
  // any other.
  explicit Table(std::string_view alignment) : alignment_(alignment) {}

  void AddRow(std::vector<std::string> cells);
  // Indented by two spaces, a line for each row.
  std::string Render() const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace bfc::cli

#endif  // BFC_CLI_TEXT_H_
