// Text for a terminal.
#ifndef BFC_CLI_TEXT_H_
#define BFC_CLI_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bfc::cli {

// `text` with control characters and broken UTF-8 spelled out, as in "\x1b".
// Whatever comes from a file goes through here; Paragraph, Table and Warn do
// that themselves.
std::string Printable(std::string_view text);

// Printable, and cut in the middle to at most `width` columns.
std::string CutToWidth(std::string_view text, size_t width);
// The same if standard output is a terminal; otherwise only printable.
std::string Shortened(std::string_view text, size_t width = 56);

// Wrapped at 80 columns, ending in a newline. Later lines align with the text
// after `lead`, such as "  - ".
std::string Paragraph(std::string_view text, std::string_view lead = "");

// "12,345"; "1 chunk" and "2 chunks"; "4.2%".
std::string WithCommas(uint64_t number);
std::string Counted(uint64_t number, std::string_view noun);
std::string Percent(uint64_t part, uint64_t whole);

// Prints "bfc: MESSAGE" on standard error.
void Warn(std::string_view message);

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
