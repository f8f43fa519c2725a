// Reads the words and numbers of one record, across line breaks.
#ifndef BFC_DUMP_FORMATS_LOGS_CURSOR_H_
#define BFC_DUMP_FORMATS_LOGS_CURSOR_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "allocator/state/figures.h"
#include "dump/formats/logs/passage.h"

namespace bfc::internal::logs {

// Rounded sizes stop here, so that a few can be added without overflow.
inline constexpr uint64_t kLargestSize = uint64_t{1} << 58;

// A number that ends its line. With no word after it, it takes care to tell
// whether it goes on in the next line, or lost digits to a cut.
struct Last {
  uint64_t* value;
};

struct Hex {
  uint64_t* value;
};

class Cursor {
 public:
  Cursor(const Passage& passage, size_t at) : passage_(passage), at_(at) {}

  // Reads all the parts, or stays where it is. A part is a text, in which
  // spaces do not count; a uint64_t*; a ByteRange* for a size such as 2.31GiB;
  // a Last; or a Hex. A failed match may have written to some parts.
  template <typename... Parts>
  bool Match(const Parts&... parts) {
    const size_t start = at_;
    if ((Read(parts) && ...)) return true;
    at_ = start;
    return false;
  }

  // Reads up to and past `stop`, which has no spaces, and returns what stood
  // before it. Fails if that is more than `longest` characters.
  std::optional<std::string> Until(std::string_view stop, size_t longest);

  // Reads a name that ends its line. It is empty if the line ends here.
  std::string LastName();

  // Up to `size` characters on either side, without their white space.
  std::string_view Ahead(size_t size) const;
  std::string_view Behind(size_t size) const;

  const Passage& passage() const { return passage_; }
  size_t at() const { return at_; }
  void Skip(size_t size) { at_ += size; }
  void MoveTo(size_t at) { at_ = at; }

 private:
  bool Read(std::string_view text);
  bool Read(uint64_t* value);
  bool Read(ByteRange* size);
  bool Read(Last last);
  bool Read(Hex hex);

  // Where the digits from `at` stop, or the line does.
  size_t EndOfDigits(size_t at) const;
  bool EndsRecord(size_t at) const;
  bool NameGoesOn() const;

  const Passage& passage_;
  size_t at_;
};

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_CURSOR_H_
