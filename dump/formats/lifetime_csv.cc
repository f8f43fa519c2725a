#include "dump/formats/lifetime_csv.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "dump/formats/parts/csv_table.h"
#include "dump/formats/parts/history_builder.h"
#include "dump/formats/parts/limits.h"
#include "dump/formats/parts/name_table.h"
#include "dump/formats/parts/output_file.h"

namespace bfc {
namespace {

enum Column { kId, kLower, kUpper, kSize, kAlignment, kGaps };
constexpr std::array<std::string_view, 6> kColumns = {
    "id", "lower", "upper", "size", "alignment", "gaps"};
// MiniMalloc's other spellings. "end" is inclusive.
constexpr std::array<CsvSchema::Alias, 5> kAliases = {{{"buffer", "id"},
                                                       {"buffer_id", "id"},
                                                       {"begin", "lower"},
                                                       {"start", "lower"},
                                                       {"end", "upper"}}};
constexpr CsvSchema kSchema = {
    .columns = kColumns, .required = 4, .aliases = kAliases};

struct Lifetime {
  uint64_t bytes = 0;
  uint64_t alignment = 0;
  uint32_t handle = 0;
};

struct Boundary {
  // At one time, frees come first. A buffer that is alive for no time at all
  // comes and goes before the others arrive.
  enum class Kind : uint8_t { kFree, kInstant, kAllocate };

  absl::int128 time;
  Kind kind;
  uint32_t row;
};

class LifetimeReader {
 public:
  explicit LifetimeReader(Input& input) : table_(input, kSchema) {}

  absl::StatusOr<Contents> Read() && {
    while (table_.Next()) ReadRow();
    if (!table_.status().ok()) return table_.status();
    Contents contents = {.kind = "lifetime CSV", .notes = table_.notes()};
    if (rows_.empty()) contents.notes.emplace_back("The file has no buffers.");
    if (ignored_) {
      contents.notes.emplace_back(
          "Gaps, and alignments that are no power of two, are ignored.");
    }
    if (absl::Status status = Replay().AddTo(contents); !status.ok()) {
      return status;
    }
    return contents;
  }

 private:
  void ReadRow() {
    const uint32_t row = rows_.size();
    if (ids_.Intern(table_.Id(kId)) != row + 1) {
      table_.FailCell(kId, "is used by an earlier row");
    }
    const absl::int128 lower = table_.Number(kLower);
    const absl::int128 upper = absl::int128(table_.Number(kUpper)) +
                               (table_.heading(kUpper) == "end" ? 1 : 0);
    if (upper < lower)
      table_.FailCell(kUpper, "lies before the buffer's start");
    const uint64_t alignment = table_.OptionalNumber(kAlignment).value_or(0);
    const bool usable = std::popcount(alignment) <= 1;
    ignored_ |= !usable || !table_.cell(kGaps).empty();
    rows_.push_back(
        {.bytes = table_.Size(kSize), .alignment = usable ? alignment : 0});
    if (row != 0 && rows_.back().bytes == total_bytes_ &&
        absl::StrContainsIgnoreCase(table_.cell(kId), "total")) {
      table_.FailCell(kId, "is the sum of the rows above; delete this row");
    }
    total_bytes_ += rows_.back().bytes;

    if (upper == lower) {
      boundaries_.push_back({lower, Boundary::Kind::kInstant, row});
    } else {
      boundaries_.push_back({lower, Boundary::Kind::kAllocate, row});
      boundaries_.push_back({upper, Boundary::Kind::kFree, row});
    }
    if (2 * rows_.size() > kEventLimit.most) {
      table_.Fail(kEventLimit.Exceeded().message());
    }
  }

  HistoryBuilder Replay() {
    std::ranges::sort(boundaries_, {}, [](const Boundary& boundary) {
      return std::tuple(boundary.time, boundary.kind, boundary.row);
    });
    HistoryBuilder builder;
    for (const Boundary& boundary : boundaries_) {
      Lifetime& row = rows_[boundary.row];
      if (boundary.kind != Boundary::Kind::kFree) {
        const std::string& id = ids_[boundary.row + 1];
        row.handle = builder.Allocate({.bytes = row.bytes,
                                       .name = id,
                                       .alignment = row.alignment,
                                       .id = id});
      }
      if (boundary.kind != Boundary::Kind::kAllocate) builder.Free(row.handle);
    }
    return builder;
  }

  CsvTable table_;
  NameTable ids_;  // Row i has index i + 1.
  std::vector<Lifetime> rows_;
  std::vector<Boundary> boundaries_;
  absl::uint128 total_bytes_ = 0;
  bool ignored_ = false;
};

}  // namespace

bool IsLifetimeCsv(std::string_view head) {
  return CsvTable::HasHeader(head, kSchema);
}

absl::StatusOr<Contents> ReadLifetimeCsv(Input& input) {
  return LifetimeReader(input).Read();
}

absl::Status WriteLifetimeCsv(const History& history, const std::string& path) {
  std::vector<std::pair<size_t, size_t>> lifetimes(history.buffers.size(),
                                                   {0, history.events.size()});
  for (size_t time = 0; time < history.events.size(); ++time) {
    const Event& event = history.events[time];
    auto& [lower, upper] = lifetimes[event.buffer];
    if (event.kind == Event::Kind::kAllocate) lower = time;
    if (event.kind == Event::Kind::kFree) upper = time;
  }
  const bool aligned = std::ranges::any_of(history.buffers, &Buffer::alignment);

  absl::StatusOr<OutputFile> file = OutputFile::Create(path);
  if (!file.ok()) return file.status();
  file->Write(aligned ? "id,lower,upper,size,alignment\n"
                      : "id,lower,upper,size\n");
  for (size_t i = 0; i < lifetimes.size(); ++i) {
    const Buffer& buffer = history.buffers[i];
    file->Write(absl::StrCat(i + 1, ",", lifetimes[i].first, ",",
                             lifetimes[i].second, ",", buffer.bytes));
    if (aligned) {
      file->Write(absl::StrCat(",", std::max<uint64_t>(buffer.alignment, 1)));
    }
    file->Write("\n");
  }
  return file->Commit();
}

}  // namespace bfc
