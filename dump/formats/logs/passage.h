// A run of lines as one string without white space, so that a record reads the
// same wherever it was wrapped. What was taken out is remembered beside it.
#ifndef BFC_DUMP_FORMATS_LOGS_PASSAGE_H_
#define BFC_DUMP_FORMATS_LOGS_PASSAGE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dump/formats/logs/plain_lines.h"

namespace bfc::internal::logs {

class Passage {
 public:
  struct Piece {
    const Line* line = nullptr;
    size_t margin = 0;  // How much of the line's start is left out.
    size_t begin = 0;   // In text().
    // Its margin or, as wrapping leaves some lines without, the one above.
    std::string_view latest_margin;
  };

  // `line` must outlive the passage.
  void Append(const Line& line, size_t margin);

  std::string_view text() const { return text_; }
  const std::vector<Piece>& pieces() const { return pieces_; }
  // The index of the piece that holds position `at`.
  size_t PieceAt(size_t at) const;
  std::string_view MarginAt(size_t at) const;

  // What stood just before position `at`, which may be text().size().
  bool GapAt(size_t at) const { return gaps_[at] != 0; }
  bool BreakAt(size_t at) const { return (gaps_[at] & kBreak) != 0; }
  bool CutAt(size_t at) const { return (gaps_[at] & kCut) != 0; }
  // A space within a line. One at a line's edge may be padding or indentation.
  bool SpaceAt(size_t at) const { return gaps_[at] == kSpace; }

  // A stretch of text(), with its spaces back.
  std::string Spelled(size_t begin, size_t end) const;

 private:
  static constexpr uint8_t kSpace = 1;
  static constexpr uint8_t kBreak = 2;
  static constexpr uint8_t kCut = 4;

  std::string text_;
  std::vector<uint8_t> gaps_ = {kBreak};
  std::vector<Piece> pieces_;
  std::string_view latest_margin_;
};

// Knows which lines of a passage were wrapped, from those that records cross.
class Wrapping {
 public:
  // `crossed` lists the pieces at whose end a record goes on.
  Wrapping(const Passage& passage, const std::vector<size_t>& crossed);

  // What stands before position `at` on its line as that was first written,
  // starting no earlier than `earliest`. A line is taken to go on if it is
  // full, or, with `by_words`, if it lacks room for the next word.
  std::string PrefixOf(size_t at, size_t earliest, bool by_words) const;

  bool IsWrapped() const { return is_wrapped_; }
  // Whether lines break at widths that differ, as between words.
  bool IsRagged() const { return visible_.IsRagged() && raw_.IsRagged(); }

 private:
  // Of the wrapped lines.
  struct Widths {
    size_t usual = 0;
    size_t low = 0;  // Nine tenths are at least this wide.
    size_t most = 0;

    bool IsRagged() const;
    bool Fills(size_t width, size_t next_word) const;
  };

  Widths Measure(const std::vector<size_t>& crossed,
                 size_t Line::* width) const;
  bool Continues(size_t piece, bool by_words) const;

  const Passage& passage_;
  bool is_wrapped_;
  Widths visible_;
  Widths raw_;
};

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_PASSAGE_H_
