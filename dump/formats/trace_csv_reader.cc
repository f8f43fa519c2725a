#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "dump/formats/parts/csv_cell.h"
#include "dump/formats/parts/csv_table.h"
#include "dump/formats/parts/history_builder.h"
#include "dump/formats/parts/name_table.h"
#include "dump/formats/trace_csv.h"

namespace bfc {
namespace {

enum Column {
  kOp,
  kId,
  kBytes,
  kStep,
  kName,
  kAlignment,
  kStream,
  kThread,
  kLacks
};
constexpr std::array<std::string_view, 9> kColumns = {
    "op",        "id",     "bytes",  "step", "name",
    "alignment", "stream", "thread", "lacks"};
constexpr CsvSchema kSchema = {.columns = kColumns, .required = 3};

// Lets a set of buffers be searched by id, without a second copy of each.
struct ById {
  using is_transparent = void;

  std::string_view Id(std::string_view id) const { return id; }
  std::string_view Id(uint32_t buffer) const { return (*ids)[buffer]; }
  size_t operator()(const auto& key) const { return absl::HashOf(Id(key)); }
  bool operator()(const auto& a, const auto& b) const { return Id(a) == Id(b); }

  const std::vector<std::string>* ids = nullptr;
};

class TraceReader {
 public:
  explicit TraceReader(Input& input) : table_(input, kSchema) {}

  absl::StatusOr<Contents> Read() && {
    while (table_.Next()) {
      if (!IsCutShort()) ReadRow();
      if (!builder_.status().ok()) table_.Fail(builder_.status().message());
    }
    if (!table_.status().ok()) return table_.status();
    live_.clear();
    absl::StatusOr<History> history = std::move(builder_).Finish();
    if (!history.ok()) return history.status();

    Contents contents = {.kind = "trace CSV", .notes = table_.notes()};
    if (history->buffers.empty() && history->failures.empty()) {
      contents.notes.emplace_back("The trace has no allocations.");
    } else {
      contents.histories.push_back(*std::move(history));
    }
    return contents;
  }

 private:
  // A recording that was killed may stop within its last row. It always has
  // the column of names. The table notes the cut, and the row is left out
  // unless it has all that it needs.
  bool IsCutShort() const {
    if (!table_.has(kName) || table_.notes().empty()) return false;
    return absl::EqualsIgnoreCase(Op(), "f")
               ? !live_.contains(ParseId(table_.cell(kId)).value_or(""))
               : table_.cell(kBytes).empty();
  }

  std::string_view Op() const {
    return absl::StripAsciiWhitespace(table_.cell(kOp));
  }

  void ReadRow() {
    const std::string_view lacks = table_.cell(kLacks);
    builder_.history().frees_unknown |= absl::StrContains(lacks, kLacksFrees);
    builder_.history().hides_live_at_start |=
        absl::StrContains(lacks, kLacksOlderBuffers);
    builder_.history().cut |= absl::StrContains(lacks, kLacksEarlierEvents);

    const std::string_view op = Op();
    if (absl::EqualsIgnoreCase(op, "a")) {
      Add(&HistoryBuilder::Allocate);
    } else if (absl::EqualsIgnoreCase(op, "f")) {
      Free();
    } else if (absl::EqualsIgnoreCase(op, "r")) {
      Resize();
    } else if (absl::EqualsIgnoreCase(op, "b")) {
      Add(&HistoryBuilder::AddLiveAtStart);
    } else if (absl::EqualsIgnoreCase(op, "x") && IsMissing(table_.cell(kId))) {
      builder_.Fail(Request(), Context());
    } else {
      table_.FailCell(
          kOp,
          "is none of a (allocate), f (free), r (resize), b (alive before the "
          "trace began) and, with no id, x (a request that failed)");
    }
  }

  NewBuffer Request() {
    const NewBuffer buffer = {.bytes = table_.Size(kBytes),
                              .name = CellText(table_.cell(kName)),
                              .alignment = IsMissing(table_.cell(kAlignment))
                                               ? 0
                                               : table_.Size(kAlignment)};
    if (std::popcount(buffer.alignment) > 1) {
      table_.FailCell(kAlignment, "is not a power of two");
    }
    return buffer;
  }

  void Add(decltype(&HistoryBuilder::Allocate) add) {
    NewBuffer buffer = Request();
    buffer.id = table_.Id(kId);
    const uint32_t handle = (builder_.*add)(buffer, Context());
    if (!table_.status().ok() || !builder_.status().ok()) return;
    if (!live_.insert(handle).second) {
      table_.FailCell(kId, "is already live: it was not freed before this row");
    }
  }

  void Free() {
    if (const auto entry = live_.extract(table_.Id(kId))) {
      builder_.Free(entry.value(), Context());
    } else {
      table_.FailCell(kId,
                      "is unknown: this row frees a buffer that was never "
                      "allocated, or is already freed");
    }
  }

  void Resize() {
    if (!live_.contains(table_.Id(kId))) {
      return table_.FailCell(kId, "is not live, so it cannot be resized");
    }
    Free();
    Add(&HistoryBuilder::Allocate);
    if (table_.status().ok() && builder_.status().ok())
      builder_.history().buffers.back().resized = true;
  }

  EventContext Context() {
    return {.step = table_.OptionalNumber(kStep),
            .stream = Label(kStream),
            .thread = Label(kThread).value_or(0)};
  }

  // Streams and threads may be named by any text, such as a pointer.
  std::optional<uint64_t> Label(Column column) {
    if (IsMissing(table_.cell(column))) return std::nullopt;
    return labels_.Intern(table_.Id(column));
  }

  CsvTable table_;
  HistoryBuilder builder_;
  const ById by_id_ = {&builder_.history().ids};
  absl::flat_hash_set<uint32_t, ById, ById> live_{0, by_id_, by_id_};
  NameTable labels_;
};

}  // namespace

bool IsTraceCsv(std::string_view head) {
  return CsvTable::HasHeader(head, kSchema);
}

absl::StatusOr<Contents> ReadTraceCsv(Input& input) {
  return TraceReader(input).Read();
}

}  // namespace bfc
