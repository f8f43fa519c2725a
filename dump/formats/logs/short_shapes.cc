// The shapes of the messages in wordings.cc.
#include <algorithm>
#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "allocator/state/circumstances.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/message_state.h"
#include "dump/formats/logs/pattern.h"
#include "dump/formats/logs/records.h"
#include "dump/formats/logs/shapes.h"
#include "dump/formats/logs/wordings.h"

namespace bfc::internal::logs {
namespace {

// One place at which one wording may begin.
struct Opening {
  const Wording* wording = nullptr;
  const Pattern* pattern = nullptr;
  Pattern::Start start;
};

std::optional<Fact> ReadShortMessage(Parse& parse);

struct Table {
  Table() {
    for (const Wording& wording : Wordings()) {
      const Pattern& pattern = patterns.emplace_back(wording.pattern);
      for (Pattern::Start& start : pattern.Starts()) {
        openings.push_back({&wording, &pattern, std::move(start)});
        shapes.push_back(
            {openings.back().start.anchor, ReadShortMessage, shapes.size()});
      }
    }
  }

  std::deque<Pattern> patterns;
  std::deque<Opening> openings;
  std::vector<Shape> shapes;
};

const Table& TheTable() {
  static const Table* const table = new Table;
  return *table;
}

void Consume(const Match& match, Parse& parse) {
  parse.cursor.MoveTo(match.end);
  parse.unbroken_end = std::min(parse.unbroken_end, match.first_gap);
}

std::optional<Fact> ReadShortMessage(Parse& parse) {
  const auto& [wording, pattern, start] = TheTable().openings[parse.variant];
  std::optional<Match> match =
      pattern->MatchAt(parse.cursor.passage(), parse.begin, start.element);
  if (!match) return std::nullopt;
  const bool is_headless = start.element != 0;
  const auto is_size = [](const Field& field) {
    return field.value && (field.text.empty() || field.text.size() > 4);
  };
  // Without its opening words, only its figures show that it is a message.
  if (is_headless && std::ranges::count_if(match->fields, is_size) < 2) {
    return std::nullopt;
  }
  Consume(*match, parse);
  // cuDNN goes on to another algorithm.
  if (absl::StrContains(parse.Context(60), "Planfailedwith"))
    return Tolerated{};

  parse.damaged = match->cut || is_headless;
  Message message = {.form = Message::Form::kShort,
                     .telling = TellingOf(parse, ".cpp:"),
                     .cut = parse.damaged,
                     .wording = wording};
  message.state = std::make_unique<State>(StateOf(*wording, *std::move(match)));
  if (wording->framework == Framework::kJax) {
    ReadBufferTable(parse, message.state->circumstances);
  }
  return message;
}

}  // namespace

void ReadBufferTable(Parse& parse, Circumstances& told) {
  static const Pattern* const pattern = new Pattern(kBufferTable);
  if (const std::optional<Match> table =
          pattern->MatchAt(parse.cursor.passage(), parse.cursor.at())) {
    AddBuffers(*table, told);
    Consume(*table, parse);
  }
}

std::span<const Shape> ShortShapes() { return TheTable().shapes; }

}  // namespace bfc::internal::logs
