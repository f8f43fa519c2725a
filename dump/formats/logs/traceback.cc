#include "dump/formats/logs/traceback.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "allocator/state/provenance.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/cursor.h"
#include "dump/formats/logs/passage.h"
#include "dump/formats/parts/stack_table.h"
#include "re2/re2.h"

namespace bfc::internal::logs {
namespace {

constexpr size_t kLongestTraceback = 64 << 10;
// IPython and Rich show some lines of source under each frame.
constexpr size_t kLongestSource = 2000;
constexpr size_t kLongestGap = 600;  // From an error to its frames.
constexpr size_t kLongestPath = 300;
constexpr size_t kLongestStatement = 100;
constexpr size_t kMostFrames = 200;
constexpr std::string_view kBorder = "│";

// All of these read text that has no white space.
constexpr LazyRE2 kFileEnd = {
    R"((\.py|<stdin>|<ipython-input-[\w-]+>|CellIn\[\d+\]))", RE2::Latin1};
// Forums curl the quote mark, and Markdown takes "__" for bold.
constexpr LazyRE2 kPlace = {R"((?:\\?"|”|&quot;|'|>)?(?:,line|:)(\d{1,9}))"
                            R"((?:│)*,?(?:in(?:│|\*\*)*)?)",
                            RE2::Latin1};
constexpr LazyRE2 kArrow = {R"((?:[^\w)\]-]-+>|--+>|❱)(\d{1,9})(?:│)*)",
                            RE2::Latin1};
constexpr LazyRE2 kAfterStatement = {
    R"((\^{3}|~{3}|│|\\n|[\w.]*(Error|Exception)\b).*)", RE2::Latin1};

struct Sighting {
  std::string file;
  uint64_t line = 0;
  std::string function;
  size_t begin = 0;
  size_t end = 0;
};

bool IsPathCharacter(char c) {
  return absl::ascii_isalnum(c) || absl::StrContains("_./\\-~<>+@", c);
}

// A path may be wrapped, by Rich even between the borders of its box.
size_t StartOfPath(const Passage& passage, size_t earliest, size_t at) {
  earliest = std::max(earliest, at - std::min(at, kLongestPath));
  const std::string_view text = passage.text();
  const auto go_back = [&](size_t from) {
    while (from > earliest && IsPathCharacter(text[from - 1]) &&
           !passage.SpaceAt(from) &&
           !(passage.BreakAt(from) && absl::StrContains("/~<", text[from]))) {
      --from;
    }
    return from;
  };
  at = go_back(at);
  const std::string_view before = text.substr(earliest, at - earliest);
  const size_t borders = 2 * kBorder.size();
  if (!before.ends_with("││") || before.size() == borders) return at;
  const size_t above = go_back(at - borders - 1);
  return text[at] != '/' && text[above] == '/' ? above : at;
}

// Reads the frame whose file's name ends at `at`.
std::optional<Sighting> ReadFrame(const Passage& passage, size_t earliest,
                                  size_t at, size_t end) {
  const std::string_view text = passage.text().substr(0, end);
  Sighting frame;
  re2::StringPiece rest(text.data() + at, end - at);
  size_t name = at;
  if (RE2::Consume(&rest, *kPlace, &frame.line)) {
    name = end - rest.size();
    const bool is_cell = text[at - 1] == ']';
    const size_t last = text.find_last_not_of("*│", name - 1);
    // A warning names its place as "file.py:12:".
    if (!is_cell && text[last] != 'n') return std::nullopt;
    if (is_cell) {
      return Sighting{"notebook", frame.line, "<module>", at - 1, name};
    }
  } else if (text.substr(at).starts_with("in") && passage.GapAt(at) &&
             passage.GapAt(at + 2)) {
    name += 2;  // Older versions of IPython number only the source.
  } else {
    return std::nullopt;
  }
  frame.end = name;
  while (frame.end < end && (frame.end == name || !passage.GapAt(frame.end)) &&
         (absl::ascii_isalnum(text[frame.end]) ||
          absl::StrContains("_.<>", text[frame.end]))) {
    if (text[frame.end++] == '.') name = frame.end;  // IPython adds the class.
  }
  frame.function = text.substr(name, frame.end - name);
  frame.begin = StartOfPath(passage, earliest, at - 1);
  frame.file = absl::StrReplaceAll(text.substr(frame.begin, at - frame.begin),
                                   {{kBorder, ""}, {"\\\\", "/"}});
  return frame;
}

// Where the line of source under a frame begins; it may give the frame a line.
size_t StartOfStatement(const Passage& passage, Sighting& frame, size_t end) {
  const std::string_view text = passage.text();
  end = std::min(end, frame.end + kLongestSource);
  re2::StringPiece rest(text.data() + frame.end, end - frame.end);
  if (RE2::FindAndConsume(&rest, *kArrow, &frame.line))
    return end - rest.size();
  Cursor cursor(passage, frame.end);
  if (cursor.Match("\\n") || !passage.BreakAt(frame.end)) return cursor.at();
  // The line has the same prefix as the frame's, if any: a rank, or a time.
  const size_t line = passage.pieces()[passage.PieceAt(frame.begin)].begin;
  const size_t prefix = text.substr(line, frame.begin - line).rfind("File");
  return prefix != std::string_view::npos && frame.end < end &&
                 text[line] == text[frame.end]
             ? std::min(end, frame.end + prefix)
             : frame.end;
}

std::string StatementAt(const Passage& passage, size_t begin, size_t end) {
  size_t stop = begin;
  while (stop < end && (stop == begin || !passage.BreakAt(stop))) ++stop;
  // It is the error's own line, unless a paste has lost all its line breaks.
  if (stop == end && !passage.BreakAt(end) &&
      passage.PieceAt(begin) != passage.PieceAt(begin - 1)) {
    return "";
  }
  std::string statement =
      passage.Spelled(begin, std::min(stop, begin + kLongestStatement));
  RE2::Replace(&statement, *kAfterStatement, "");
  absl::StripAsciiWhitespace(&statement);
  return statement.find_first_of("(=") == std::string::npos ? "" : statement;
}

// The first frames from `begin` on that stand together; moves `begin` past
// them.
std::vector<Sighting> ReadFrames(const Passage& passage, size_t& begin,
                                 size_t end) {
  std::vector<Sighting> frames;
  re2::StringPiece rest(passage.text().data() + begin, end - begin);
  while (RE2::FindAndConsume(&rest, *kFileEnd)) {
    const size_t at = end - rest.size();
    if (at <= begin) continue;
    std::optional<Sighting> frame = ReadFrame(passage, begin, at, end);
    if (!frame) continue;
    if (!frames.empty() && frame->begin > begin + kLongestSource) break;
    begin = frame->end;
    frames.push_back(*std::move(frame));
  }
  return frames;
}

void SetStack(const Passage& passage, std::vector<Sighting> frames, size_t end,
              State& state) {
  StackTable table;
  uint32_t stack = 0;
  size_t statement = end;
  for (size_t i = frames.size() - std::min(frames.size(), kMostFrames);
       i < frames.size(); ++i) {
    Sighting& frame = frames[i];
    statement = StartOfStatement(
        passage, frame, i + 1 < frames.size() ? frames[i + 1].begin : end);
    stack = table.Call(
        stack, table.PythonFrame(frame.file, frame.line, frame.function));
  }
  if (const std::string text = StatementAt(passage, statement, end);
      !text.empty()) {
    stack = table.Call(stack, table.NativeFrame(Frame::Code::kOperator, text));
  }
  state.stacks = table.Share();
  state.failed_stack = stack;
}

}  // namespace

void ReadTraceback(const Passage& passage, size_t begin, size_t end,
                   State& state) {
  begin = std::max(begin, end - std::min(end, kLongestTraceback));
  while (begin < end) {
    std::vector<Sighting> frames = ReadFrames(passage, begin, end);
    if (frames.empty()) return;
    if (end <= begin + kLongestSource) {
      SetStack(passage, std::move(frames), end, state);
      return;
    }
  }
}

void ReadLaterTraceback(const Passage& passage, size_t begin, size_t end,
                        State& state) {
  if (state.stacks || begin >= end) return;
  end = std::min(end, begin + kLongestTraceback);
  const std::string_view text = passage.text().substr(begin, end - begin);
  const size_t start = begin;
  std::vector<Sighting> frames = ReadFrames(passage, begin, end);
  if (frames.empty()) return;
  const std::string_view between = text.substr(0, frames[0].begin - start);
  // Python chains another error to "the above exception".
  if (between.size() > kLongestGap ||
      absl::StrContains(between, "aboveexception")) {
    return;
  }
  if (const size_t other = text.find("Traceback(most", frames[0].end - start);
      other != std::string_view::npos) {
    end = start + other;
    std::erase_if(frames,
                  [end](const Sighting& frame) { return frame.end > end; });
  }
  SetStack(passage, std::move(frames), end, state);
}

void KeepFullerTraceback(const State& other, State& state) {
  // A traceback is one chain of calls, so its last call's index is its depth.
  if (other.failed_stack <= state.failed_stack) return;
  state.stacks = other.stacks;
  state.failed_stack = other.failed_stack;
}

}  // namespace bfc::internal::logs
