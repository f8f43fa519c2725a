#include "dump/formats/logs/scanner.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "dump/formats/logs/cursor.h"
#include "dump/formats/logs/layout.h"
#include "dump/formats/logs/passage.h"
#include "dump/formats/logs/plain_lines.h"
#include "dump/formats/logs/prefix.h"
#include "dump/formats/logs/records.h"
#include "dump/formats/logs/shapes.h"
#include "dump/formats/logs/traceback.h"
#include "dump/formats/logs/wordings.h"
#include "dump/formats/parts/limits.h"

namespace bfc::internal::logs {
namespace {

constexpr size_t kBlockBytes = 512 << 10;
// Blocks overlap by this much, which is more than a record and its prefix.
constexpr size_t kContextBytes = 16 << 10;
// Or a file of tiny lines would be mostly overlap, and be read five times.
constexpr size_t kLeastLineBytes = 16;
// Each search reads a block some forty times.
constexpr int kMostLayoutSearches = 4;
// With so few records, one that was missed whole would leave no other sign.
constexpr size_t kFewRecords = 32;

// The shapes, by the characters that their anchors begin with.
class Anchors {
 public:
  Anchors() {
    for (const auto shapes :
         {DumpShapes(), MessageShapes(), ShortShapes(), EventShapes()}) {
      for (const Shape& shape : shapes) {
        shapes_[static_cast<uint8_t>(shape.anchor[0])].push_back(shape);
        pairs_.set(Pair(shape.anchor));
      }
    }
  }

  // Those that may stand at the start of `text`, which has two characters.
  std::span<const Shape> Candidates(std::string_view text) const {
    if (!pairs_[Pair(text)]) return {};
    return shapes_[static_cast<uint8_t>(text[0])];
  }

 private:
  static size_t Pair(std::string_view text) {
    return static_cast<uint8_t>(text[0]) << 8 | static_cast<uint8_t>(text[1]);
  }

  std::bitset<1 << 16> pairs_;
  std::array<std::vector<Shape>, 256> shapes_;
};

struct Attempt {
  Parse parse;
  std::optional<Fact> fact;

  auto Merit() const { return std::pair(fact.has_value(), parse.cursor.at()); }
};

// Of the records that begin at `at`, the longest; else one that is damaged.
std::optional<Attempt> BestAttempt(std::span<const Shape> shapes,
                                   const Passage& passage, size_t at,
                                   size_t previous_end, Names& names) {
  const std::string_view text = passage.text().substr(at);
  std::optional<Attempt> best;
  for (const Shape& shape : shapes) {
    if (!text.starts_with(shape.anchor)) continue;
    Attempt attempt = {Parse{Cursor(passage, at + shape.anchor.size()), at,
                             previous_end, names, shape.variant}};
    attempt.fact = shape.read(attempt.parse);
    if ((attempt.fact || attempt.parse.damaged) &&
        (!best || attempt.Merit() > best->Merit())) {
      best.emplace(std::move(attempt));
    }
  }
  return best;
}

struct Found {
  Fact fact;
  size_t line = 0;
  size_t begin = 0;
  size_t end = 0;
  size_t previous_end = 0;
  uint64_t digest = 0;
};

// Also gives the prefix as it stands, in `text`.
Prefix PrefixOf(const Found& found, const Passage& passage,
                const Wrapping& wrapping,
                const absl::flat_hash_map<std::string, uint32_t>& known,
                std::string& text) {
  text =
      wrapping.PrefixOf(found.begin, found.previous_end, wrapping.IsRagged());
  Prefix prefix = ParsePrefix(text);
  // The line above may be full by chance, if this one names a known process.
  const size_t line_start = std::max(
      found.previous_end, passage.pieces()[passage.PieceAt(found.begin)].begin);
  if (std::string own = passage.Spelled(line_start, found.begin);
      own.size() < text.size()) {
    Prefix alone = ParsePrefix(own);
    if (std::ranges::any_of(alone.process, absl::ascii_isalnum) &&
        known.contains(alone.process)) {
      prefix = std::move(alone);
      text = std::move(own);
    }
  }
  if (prefix.process.empty() && prefix.thread == 0 && wrapping.IsWrapped()) {
    text = wrapping.PrefixOf(found.begin, found.previous_end, true);
    prefix = ParsePrefix(text);
  } else if (wrapping.IsWrapped() && !known.contains(prefix.process) &&
             ClockOf(text) < 0) {
    // Lines that are all alike break at one width even between words, and then
    // a line that broke early does not look full.
    std::string longer =
        wrapping.PrefixOf(found.begin, found.previous_end, true);
    Prefix whole = ParsePrefix(longer);
    if (std::ranges::any_of(whole.process, absl::ascii_isalnum) &&
        known.contains(whole.process)) {
      prefix = std::move(whole);
      text = std::move(longer);
    }
  }
  const std::string_view margin = passage.MarginAt(found.begin);
  if (margin.empty()) return prefix;
  text.insert(0, absl::StrCat(margin, " "));
  std::string outer = ParsePrefix(margin).process;
  if (std::ranges::any_of(outer, absl::ascii_isalnum)) {
    prefix.process = std::move(outer);
  }
  return prefix;
}

void ReadTracebacks(const Passage& passage, const std::vector<Found>& all) {
  size_t next_message = passage.text().size();
  for (auto found = all.rbegin(); found != all.rend(); ++found) {
    const auto* message = std::get_if<Message>(&found->fact);
    if (message == nullptr) continue;
    if (!message->wording || !message->wording->told_by_bystander) {
      State& state = *message->state;
      ReadTraceback(passage, found->previous_end, found->begin, state);
      ReadLaterTraceback(passage, found->end, next_message, state);
    }
    next_message = found->begin;
  }
}

bool SaysHowItIsTold(const Fact& fact) {
  const auto* message = std::get_if<Message>(&fact);
  return message && message->telling != Message::Telling::kUnclear;
}

}  // namespace

// A block's records, under one layout.
struct Scanner::Reading {
  Passage passage;
  std::vector<Found> found;
  std::vector<size_t> crossed;  // Pieces at whose end a record goes on.
  size_t margin = 0;            // In words and marks.
  size_t whole = 0;
  // The text of whole short messages. They are not counted, since the pieces of
  // one that a wrong layout has torn apart may be messages too.
  size_t short_bytes = 0;
  size_t told = 0;  // Whole messages known to be logged, or raised.
  size_t damaged = 0;

  bool IsBetterThan(const Reading& other) const {
    if (whole != other.whole) return whole > other.whole;
    if (short_bytes != other.short_bytes)
      return short_bytes > other.short_bytes;
    if (told != other.told) return told > other.told;
    // A margin left in can pass for part of a name or a number.
    const auto both_have_margins = [this](size_t piece) {
      return passage.pieces()[piece].margin > 0 &&
             passage.pieces()[piece + 1].margin > 0;
    };
    return margin > other.margin && !crossed.empty() &&
           std::ranges::all_of(crossed, both_have_margins) &&
           EndsLikeAPrefix(passage);
  }
};

void Scanner::AddLine(std::string_view line, bool terminated) {
  plain_lines_.Add(line, terminated,
                   [this](Line plain) { Add(std::move(plain)); });
}

void Scanner::Add(Line line) {
  // The caller will refuse the file, once it gets its turn.
  if (!status().ok()) return;
  log_.setting.Notice(line.text);
  unread_bytes_ += line.text.size() + sizeof(Line);
  lines_.push_back(std::move(line));
  if (unread_bytes_ < kBlockBytes) return;
  unread_bytes_ = 0;

  const size_t end = StepBack(lines_.size(), kContextBytes);
  if (end <= first_unread_) return;
  ScanBlock(end);
  const size_t dropped = StepBack(end, kContextBytes);
  lines_.erase(lines_.begin(), lines_.begin() + dropped);
  first_unread_ = end - dropped;
}

absl::Status Scanner::status() const {
  if (log_.records.size() > kLogRecordLimit.most)
    return kLogRecordLimit.Exceeded();
  return failures_ > kFailureLimit.most ? kFailureLimit.Exceeded()
                                        : absl::OkStatus();
}

Log Scanner::Finish() && {
  ScanBlock(lines_.size());
  return std::move(log_);
}

size_t Scanner::StepBack(size_t end, size_t bytes) const {
  for (size_t seen = 0; end > 0 && seen < bytes; --end) {
    seen += std::max(lines_[end - 1].text.size(), kLeastLineBytes);
  }
  return end;
}

void Scanner::ScanBlock(size_t end) {
  Reading best = Read(layout_, end);
  const bool has_few = end == lines_.size() && best.found.size() < kFewRecords;
  const bool doubtful =
      best.damaged > 0 ||
      (first_unread_ == 0 &&
       (has_few || !best.crossed.empty() || LookWrapped(lines_)));
  if (doubtful && layout_searches_ < kMostLayoutSearches) {
    ++layout_searches_;
    for (const Layout& layout : PossibleLayouts(lines_)) {
      Reading reading = Read(layout, end);
      if (!reading.IsBetterThan(best)) continue;
      best = std::move(reading);
      layout_ = layout;
    }
  }
  Keep(best);
  if (needs_guess_) Guess(best, end);
}

void Scanner::Guess(const Reading& reading, size_t end) {
  const Passage& passage = reading.passage;
  const std::vector<Passage::Piece>& pieces = passage.pieces();
  // Where the last record before each line ends.
  std::vector<size_t> record_end(pieces.size());
  std::vector<bool> in_record(pieces.size());
  for (const Found& found : reading.found) {
    const size_t last = passage.PieceAt(found.end - 1);
    // A paste may have a whole traceback and its error on one line.
    if (std::holds_alternative<Traceback>(found.fact)) {
      record_end[last] = found.end;
      continue;
    }
    for (size_t i = passage.PieceAt(found.begin); i <= last; ++i) {
      in_record[i] = true;
      record_end[i] = found.end;
    }
  }
  size_t earliest = 0;
  for (size_t i = 0; i < pieces.size(); ++i) {
    earliest = std::max(earliest, record_end[i]);
    const size_t line = pieces[i].line - lines_.data();
    if (!in_record[i] && line >= first_unread_ && line < end) {
      log_.guess.Notice(passage, i, earliest);
    }
  }
}

Scanner::Reading Scanner::Read(const Layout& layout, size_t end) {
  static const Anchors anchors;
  Reading reading{.passage = Arrange(lines_, layout),
                  .margin = layout.margin.size()};
  const Passage& passage = reading.passage;
  const std::string_view text = passage.text();
  size_t previous_end = 0;
  for (size_t at = 0; at + 1 < text.size(); ++at) {
    const std::span<const Shape> shapes = anchors.Candidates(text.substr(at));
    if (shapes.empty()) continue;
    std::optional<Attempt> attempt =
        BestAttempt(shapes, passage, at, previous_end, log_.names);
    if (!attempt) continue;
    const Parse& parse = attempt->parse;
    std::optional<Fact>& fact = attempt->fact;

    const size_t first = passage.PieceAt(parse.begin);
    const size_t line = passage.pieces()[first].line - lines_.data();
    const bool is_ours = line >= first_unread_ && line < end;
    if (is_ours && parse.damaged) ++reading.damaged;
    if (is_ours && !parse.damaged) {
      const auto* message = std::get_if<Message>(&*fact);
      if (message != nullptr && message->wording != nullptr) {
        reading.short_bytes += parse.cursor.at() - parse.begin;
      } else {
        ++reading.whole;
      }
      reading.told += SaysHowItIsTold(*fact);
    }
    if (!fact) continue;

    const size_t last =
        passage.PieceAt(std::min(parse.cursor.at(), parse.unbroken_end) - 1);
    for (size_t piece = first; piece < last; ++piece) {
      reading.crossed.push_back(piece);
    }
    if (is_ours) {
      reading.found.push_back(
          {std::move(*fact), line, parse.begin, parse.cursor.at(), previous_end,
           absl::HashOf(
               text.substr(parse.begin, parse.cursor.at() - parse.begin))});
    }
    previous_end = parse.cursor.at();
    at = previous_end - 1;
  }
  return reading;
}

void Scanner::Keep(Reading& reading) {
  if (!std::ranges::is_sorted(reading.found, {}, &Found::line)) {
    std::ranges::stable_sort(reading.found, {}, &Found::line);
  }
  ReadTracebacks(reading.passage, reading.found);
  const Wrapping wrapping(reading.passage, reading.crossed);
  for (Found& found : reading.found) {
    std::string text;
    Prefix prefix =
        PrefixOf(found, reading.passage, wrapping, processes_, text);
    const auto [process, is_new] =
        processes_.try_emplace(prefix.process, log_.processes.size());
    if (is_new) log_.processes.push_back(std::move(prefix.process));

    Record record{std::move(found.fact), process->second, prefix.thread,
                  found.digest};
    const bool is_failure = record.As<Header>() || record.As<Message>();
    failures_ += is_failure;
    const Message* message = record.As<Message>();
    const Wording* wording = message ? message->wording : nullptr;
    if (is_failure && (!wording || wording->role == Role::kFailure)) {
      needs_guess_ = false;
    }

    // Lists show their direction by themselves.
    if (is_failure || record.As<Picture>()) record.clock = ClockOf(text);
    log_.records.push_back(std::move(record));
  }
}

}  // namespace bfc::internal::logs
