// The lines that TensorFlow's and XLA's allocator prints when it fails.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/cursor.h"
#include "dump/formats/logs/passage.h"
#include "dump/formats/logs/records.h"
#include "dump/formats/logs/shapes.h"

namespace bfc::internal::logs {
namespace {

// JAX builds the same source file from another folder.
Framework FrameworkOfPath(std::string_view path) {
  for (const char* folder :
       {"external/xla/", "external/tsl/", "external/org_tensorflow/"}) {
    if (absl::StrContains(path, folder)) return Framework::kJax;
  }
  return Framework::kTensorFlow;
}

bool IsTensorFlowPath(std::string_view path) {
  return absl::StrContains(path, "external/local_") ||
         absl::StrContains(path, "tensorflow/co");
}

std::optional<Fact> ReadHeader(Parse& parse) {
  Cursor& cursor = parse.cursor;
  const std::optional<std::string> name = cursor.Until(")", 100);
  if (!name || !cursor.Match("ran out of memory")) return std::nullopt;
  ByteRange asked;
  if (!cursor.Match("trying to allocate", &asked)) return parse.Damaged();
  const auto match_end = [&cursor] {
    return cursor.Match("from the lower end") ||
           cursor.Match("from the upper end");
  };
  match_end();
  if (cursor.Match("with") || cursor.Match(". The")) {
    cursor.Until("available.", 200);
    return Tolerated{};
  }

  Header header{.request = RoundedRequest(asked),
                .allocator = parse.names.Intern(*name),
                .framework = FrameworkOfPath(parse.Context(100))};
  uint64_t rounded = 0;
  const bool exact = cursor.Match("(rounded to", &rounded, ")");
  if (exact) header.request = ByteRange::Exactly(rounded);
  // The newest XLA, which JAX has first, unless the path says otherwise.
  if (match_end() && !IsTensorFlowPath(parse.Context(100))) {
    header.framework = Framework::kJax;
  }
  if (cursor.Match("requested by op")) {
    header.op = parse.names.Intern(cursor.LastName());
  } else if (!cursor.Match(". Current allocation summary follows.")) {
    parse.damaged = !exact;
  }
  return header;
}

std::optional<Fact> ReadLateHeader(Parse& parse) {
  ByteRange asked;
  if (!parse.cursor.Match(&asked)) return parse.Damaged();
  parse.cursor.Match(". See logs for memory state.");
  return Header{.request = RoundedRequest(asked), .after_dump = true};
}

std::optional<Fact> ReadDumpFor(Parse& parse) {
  return DumpFor{parse.names.Intern(parse.cursor.LastName())};
}

std::optional<Fact> ReadBin(Parse& parse) {
  Cursor& cursor = parse.cursor;
  uint64_t size = 0;
  uint64_t total = 0;
  uint64_t used = 0;
  if (!cursor.Match(&size)) return std::nullopt;
  // Python prints the tab like this in a string's repr.
  if (!cursor.Match("):\\t")) cursor.Match("):");
  if (!cursor.Match("Total Chunks:", &total, ", Chunks in use:")) {
    return parse.Damaged();
  }
  BinLine line{.bin = static_cast<uint8_t>(BinOf(size))};
  ByteRange stale;
  line.free_only = cursor.Match("0", &line.allocated, "allocated for chunks.",
                                &stale, "client-requested for chunks.");
  if ((!line.free_only &&
       !cursor.Match(&used, ".", &line.allocated, "allocated for chunks.")) ||
      !cursor.Match(&line.in_use, "in use in bin.", &line.requested,
                    "client-requested") ||
      used > total || total > std::numeric_limits<uint32_t>::max()) {
    return parse.Damaged();
  }
  cursor.Match("in use in bin.");
  line.free_chunks = total - used;
  line.used_chunks = used;
  return line;
}

std::optional<Fact> ReadBinFor(Parse& parse) {
  BinFor line;
  ByteRange bin;
  if (!parse.cursor.Match(&line.request, "was")) return std::nullopt;
  parse.cursor.Match(&bin, ", Chunk State:");
  return line;
}

std::optional<Fact> ReadRegion(Parse& parse) {
  RegionLine line;
  if (!parse.cursor.Match(Last{&line.size})) return parse.Damaged();
  return line;
}

// Text that `stop` ends, unless a cut has run it into another chunk's line.
std::string NameUntil(Cursor& cursor, std::string_view stop) {
  const std::string_view ahead = cursor.Ahead(2048);
  for (size_t size = ahead.find(stop); size != std::string_view::npos;
       size = ahead.find(stop, size + 1)) {
    if (absl::StrContains(ahead.substr(0, size), "ofsize")) break;
    const size_t after = size + stop.size();
    if (cursor.passage().GapAt(cursor.at() + size) && after < ahead.size() &&
        absl::ascii_isdigit(ahead[after])) {
      cursor.Skip(size);
      return cursor.passage().Spelled(cursor.at() - size, cursor.at());
    }
  }
  return "";
}

// What follows a chunk's size, from TensorFlow 2.1 on. False if nothing does.
bool ReadChunkDetails(Parse& parse, ChunkLine& line) {
  Cursor& cursor = parse.cursor;
  Chunk& chunk = line.chunk;
  const size_t start = cursor.at();
  line.tagged = cursor.Match("tag");
  if (line.tagged) {
    line.central_gap = cursor.Match("central_gap");
    if (!cursor.Match("lower")) cursor.Match("upper");
  }
  std::string name;
  if (cursor.Match("by op")) {
    name = NameUntil(cursor, "action_count");
    cursor.Match("action_count", &chunk.action_count, "step", &chunk.step_id);
  }
  if (cursor.Match("allocation_annotation")) {
    std::string annotation = NameUntil(cursor, "next");
    if (name.empty()) name = std::move(annotation);
  }
  uint64_t handle = 0;
  uint64_t freed_at = 0;
  if (cursor.Match("next", &handle, "freed_at_count", Last{&freed_at}) ||
      cursor.Match("freed_at_count", Last{&freed_at})) {
    if (!chunk.in_use) chunk.freed_at_count = freed_at;
  } else if (cursor.Match("next")) {
    cursor.Match(Last{&handle});
  }
  if (chunk.in_use && name != "UNUSED") {
    chunk.op_name = parse.names.Intern(name);
  }
  return cursor.at() != start;
}

template <bool kInUse>
std::optional<Fact> ReadChunk(Parse& parse) {
  Cursor& cursor = parse.cursor;
  ChunkLine line{.chunk = {.in_use = kInUse}};
  const size_t start = cursor.at();
  if (!cursor.Match(Hex{&line.chunk.address})) return std::nullopt;
  // Versions that end the line with the size print addresses as pointers.
  const std::string_view address = cursor.Behind(cursor.at() - start);
  const bool may_end = address.starts_with("0x") || address.size() == 16;
  uint64_t handle = 0;
  cursor.Match("next", &handle);
  if (!cursor.Match("of size")) return parse.Damaged();

  Parse detailed = parse;
  if (detailed.cursor.Match(&line.chunk.size) &&
      ReadChunkDetails(detailed, line)) {
    cursor.Skip(detailed.cursor.at() - cursor.at());
  } else if (!may_end || !cursor.Match(Last{&line.chunk.size})) {
    return parse.Damaged();
  }
  if (line.chunk.size == 0 || line.chunk.size % 256 != 0) {
    return parse.Damaged();
  }
  return line;
}

// The count stands before the anchor. The total says where it begins.
std::optional<Fact> ReadSizeRow(Parse& parse) {
  SizeRow row;
  ByteRange total;
  if (!parse.cursor.Match(&row.size, "totalling", &total) || row.size == 0) {
    return parse.Damaged();
  }
  const std::string_view before = parse.Context(10);
  for (size_t digits = 1; digits <= before.size(); ++digits) {
    const std::string_view count = before.substr(before.size() - digits);
    if (!absl::ascii_isdigit(count.front())) break;
    if (absl::SimpleAtoi(count, &row.count) && row.count != 0 &&
        row.count <= total.high / row.size &&
        row.count * row.size >= total.low) {
      parse.begin -= digits;
      return row;
    }
  }
  return parse.Damaged();
}

std::optional<Fact> ReadSum(Parse& parse) {
  SumLine line;
  if (!parse.cursor.Match(&line.in_use)) return parse.Damaged();
  return line;
}

std::optional<Fact> ReadTotals(Parse& parse) {
  uint64_t pool = 0;
  uint64_t limit = 0;
  uint64_t ignored = 0;
  if (!parse.cursor.Match(&pool, "memory_limit_:", &limit, "available")) {
    return parse.Damaged();
  }
  parse.cursor.Match("bytes:", &ignored,
                     "curr_region_allocation_bytes_:", Last{&ignored});
  return Totals{ByteRange::Exactly(pool), ByteRange::Exactly(limit),
                ByteRange::Exactly(limit - std::min(limit, pool))};
}

std::optional<Fact> ReadRoundedTotals(Parse& parse) {
  Cursor& cursor = parse.cursor;
  auto line = std::make_unique<RoundedTotals>();
  if (!cursor.Match("rounded request", &line->request, ", total free in pool",
                    &line->free) ||
      !cursor.Until("unallocatedbytes", 80) ||
      !cursor.Match(&line->totals.room, ", pool size", &line->totals.pool,
                    ", pool limit", &line->totals.limit)) {
    return parse.Damaged();
  }
  return line;
}

std::optional<Fact> ReadStats(Parse& parse) {
  const Passage& passage = parse.cursor.passage();
  const bool alone = passage.BreakAt(parse.cursor.at()) &&
                     (passage.BreakAt(parse.begin) || parse.Context(1) == "]");
  return alone ? std::optional<Fact>(StatsLine{}) : std::nullopt;
}

template <Statistic::Kind kKind>
std::optional<Fact> ReadStatistic(Parse& parse) {
  Statistic line{.kind = kKind};
  uint64_t number = 0;
  if (!parse.cursor.passage().GapAt(parse.cursor.at())) return std::nullopt;
  if (!parse.cursor.Match(&line.value)) {
    if (!parse.cursor.Match(Last{&number})) return parse.Damaged();
    line.value = ByteRange::Exactly(number);
  }
  // "Limit:" is a common word, and no pool is that small.
  if (kKind == Statistic::kLimit && line.value.high < 4096) return std::nullopt;
  return line;
}

std::optional<Fact> ReadPicture(Parse& parse) {
  constexpr size_t kCells = 100;
  const Passage& passage = parse.cursor.passage();
  if (!passage.GapAt(parse.begin) && parse.Context(1) != ":")
    return std::nullopt;
  const std::string_view cells = passage.text().substr(parse.begin, kCells);
  if (cells.size() < kCells || !passage.GapAt(parse.begin + kCells) ||
      cells.find_first_not_of("*x_") != std::string_view::npos) {
    return std::nullopt;
  }
  parse.cursor.Skip(parse.begin + kCells - parse.cursor.at());
  return Picture{.full = std::ranges::count(cells, '_') <= 3};
}

constexpr std::array kShapes = std::to_array<Shape>({
    {"Allocator(", ReadHeader},
    {"Ranoutofmemorytryingtoallocate", ReadLateHeader},
    {"BFCAllocatordumpfor", ReadDumpFor},
    {"Bin(", ReadBin},
    {"Binfor", ReadBinFor},
    {"Nextregionofsize", ReadRegion},
    {"InUseat", ReadChunk<true>},
    {"Chunkat", ReadChunk<true>},
    {"Freeat", ReadChunk<false>},
    {"Chunksofsize", ReadSizeRow},
    {"SumTotalofin-usechunks:", ReadSum},
    {"total_region_allocated_bytes_:", ReadTotals},
    {"Totalbytesinpool:", ReadTotals},
    {"Allocatormemorysummary:", ReadRoundedTotals},
    {"Stats:", ReadStats},
    {"Limit:", ReadStatistic<Statistic::kLimit>},
    {"InUse:", ReadStatistic<Statistic::kInUse>},
    {"MaxInUse:", ReadStatistic<Statistic::kMaxInUse>},
    {"NumAllocs:", ReadStatistic<Statistic::kNumAllocs>},
    {"MaxAllocSize:", ReadStatistic<Statistic::kMaxAllocSize>},
    {"LargestFreeBlock:", ReadStatistic<Statistic::kLargestFreeBlock>},
    {"**", ReadPicture},
    {"*x", ReadPicture},
    {"*_", ReadPicture},
    {"_*", ReadPicture},
    {"__", ReadPicture},
});

}  // namespace

std::span<const Shape> DumpShapes() { return kShapes; }

}  // namespace bfc::internal::logs
