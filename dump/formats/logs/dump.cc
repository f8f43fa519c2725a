#include "dump/formats/logs/dump.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/records.h"

namespace bfc::internal::logs {
namespace {

using Figure = std::optional<ByteRange>;

// Keeps what both say. A figure that contradicts an earlier one is ignored.
void Narrow(Figure& figure, const Figure& other) {
  if (!figure) {
    figure = other;
  } else if (other && Overlap(*figure, *other)) {
    figure = {std::max(figure->low, other->low),
              std::min(figure->high, other->high)};
  }
}

bool Allows(const Figure& figure, uint64_t bytes) {
  return !figure || Overlap(*figure, ByteRange::Exactly(bytes));
}

bool Is(const Figure& figure, uint64_t bytes) {
  return figure == ByteRange::Exactly(bytes);
}

std::optional<uint64_t> ExactOrNothing(const Figure& figure) {
  return figure && figure->exact() ? std::optional(figure->low) : std::nullopt;
}

// What the listed chunks add up to.
struct Tally {
  explicit Tally(const Dump& dump) {
    for (const Chunk& chunk : dump.chunks) {
      if (chunk.in_use) {
        in_use += chunk.size;
        ++used_in_bin[chunk.bin()];
        ++used_by_size[chunk.size];
      } else {
        free += chunk.size;
        largest_free = std::max(largest_free, chunk.size);
        free_in_bin[chunk.bin()] += chunk.address != dump.central_gap;
      }
    }
  }

  uint64_t in_use = 0;
  uint64_t free = 0;
  uint64_t largest_free = 0;
  std::array<uint64_t, kBinCount> used_in_bin = {};
  std::array<uint64_t, kBinCount> free_in_bin = {};
  absl::flat_hash_map<uint64_t, uint64_t> used_by_size;
};

// The regions that the listed chunks fill from end to end.
std::vector<Region> FilledRegions(const Dump& dump) {
  std::vector<Region> filled;
  for (size_t i = 0; i < dump.regions.size(); ++i) {
    const auto [size, first] = dump.regions[i];
    const size_t stop = i + 1 < dump.regions.size()
                            ? dump.regions[i + 1].first_chunk
                            : dump.chunks.size();
    if (first == stop) continue;
    const Region region = {dump.chunks[first].address, size};
    uint64_t end = region.address;
    size_t at = first;
    for (; at < stop && dump.chunks[at].address == end; ++at) {
      end = dump.chunks[at].end();
    }
    if (at == stop && end - region.address == size) filled.push_back(region);
  }
  std::ranges::sort(filled, {}, &Region::address);
  return filled;
}

// Versions that print no regions: each run of touching chunks is taken for one.
std::vector<Region> RunsOf(const std::vector<Chunk>& chunks) {
  std::vector<Region> runs;
  for (const Chunk& chunk : chunks) {
    if (runs.empty() ||
        runs.back().address + runs.back().size != chunk.address) {
      runs.push_back({chunk.address, 0});
    }
    runs.back().size += chunk.size;
  }
  return runs;
}

// False if any overlap, as when a cut has joined two dumps.
bool SortChunks(std::vector<Chunk>& chunks) {
  if (!std::ranges::is_sorted(chunks, {}, &Chunk::address)) {
    std::ranges::sort(chunks, {}, &Chunk::address);
  }
  uint64_t end = 0;
  for (const Chunk& chunk : chunks) {
    if (chunk.address < end || chunk.end() < chunk.address) return false;
    end = chunk.end();
  }
  return true;
}

bool HasAllBins(const Dump& dump) { return dump.bins.size() == kBinCount; }

Figure SumOverBins(const Dump& dump, ByteRange BinLine::* column) {
  if (!HasAllBins(dump)) return std::nullopt;
  ByteRange sum;
  for (const BinLine& line : dump.bins) sum = sum + line.*column;
  return sum;
}

bool BinsCountChunksInUse(const Dump& dump) {
  return HasAllBins(dump) && !dump.bins.front().free_only;
}

Figure StatedInUse(const Dump& dump) {
  Figure in_use = dump.statistics[Statistic::kInUse];
  // No such number can be right: it has lost digits.
  if (ExactOrNothing(in_use).value_or(0) % 256 != 0) in_use.reset();
  Narrow(in_use, dump.sum);
  if (BinsCountChunksInUse(dump)) {
    Narrow(in_use, SumOverBins(dump, &BinLine::in_use));
  }
  return in_use;
}

bool AgreesWithTables(const Dump& dump, const Tally& tally) {
  const auto bin_agrees = [&](const BinLine& line) {
    return line.free_chunks == tally.free_in_bin[line.bin] &&
           (line.free_only || line.used_chunks == tally.used_in_bin[line.bin]);
  };
  const auto row_agrees = [&](const SizeRow& row) {
    const auto listed = tally.used_by_size.find(row.size);
    return listed != tally.used_by_size.end() && listed->second == row.count;
  };
  return std::ranges::all_of(dump.bins, bin_agrees) &&
         std::ranges::all_of(dump.sizes, row_agrees);
}

bool IsWhole(const Dump& dump, const Tally& tally, const Figures& stated,
             const std::vector<Region>& filled) {
  const uint64_t total = tally.in_use + tally.free;
  const Figure pool = dump.totals ? Figure(dump.totals->pool) : std::nullopt;
  if (!AgreesWithTables(dump, tally) || !Allows(pool, total) ||
      !Allows(stated.bytes_in_use, tally.in_use)) {
    return false;
  }
  if (Is(pool, total) || Is(stated.limit_bytes, total)) return true;

  uint64_t in_regions = 0;
  for (const Region& region : filled) in_regions += region.size;
  const bool fills_regions = !filled.empty() && in_regions == total &&
                             filled.size() == dump.regions.size();
  const bool has_all_in_use =
      Is(stated.bytes_in_use, tally.in_use) || BinsCountChunksInUse(dump) ||
      (dump.sum && dump.sizes.size() == tally.used_by_size.size());
  const bool has_all_free =
      fills_regions || (HasAllBins(dump) && dump.regions.empty() &&
                        !dump.chunks.empty() && !dump.tagged);
  return has_all_in_use && has_all_free;
}

// The figures that need no chunk list.
Figures StatedFigures(const Dump& dump) {
  Figures stated;
  if (dump.header) stated.failed_request_bytes = dump.header->request;
  Narrow(stated.failed_request_bytes, dump.request);
  stated.bytes_in_use = StatedInUse(dump);
  if (dump.totals) {
    stated.limit_bytes = dump.totals->limit;
    stated.room_bytes = dump.totals->room;
    if (stated.bytes_in_use) {
      stated.free_bytes = dump.totals->pool - *stated.bytes_in_use;
    }
  }
  // A limit below what is in use has lost digits.
  const Figure& limit = dump.statistics[Statistic::kLimit];
  if (limit && limit->high >= stated.bytes_in_use.value_or(ByteRange{}).low) {
    Narrow(stated.limit_bytes, limit);
  }
  Narrow(stated.free_bytes, dump.free);
  const bool may_have_gap = dump.tagged || dump.free || dump.chunks.empty();
  if (HasAllBins(dump) && (!may_have_gap || dump.bins.front().free_only)) {
    Narrow(stated.free_bytes, *SumOverBins(dump, &BinLine::allocated) -
                                  *SumOverBins(dump, &BinLine::in_use));
  }
  if (BinsCountChunksInUse(dump)) {
    stated.padding_bytes =
        *stated.bytes_in_use - *SumOverBins(dump, &BinLine::requested);
  }
  // Before the newest XLA it is 0, whatever is free.
  const Figure& largest = dump.statistics[Statistic::kLargestFreeBlock];
  if (largest && largest->high != 0) stated.largest_free_bytes = largest;
  return stated;
}

// What the chunks of a cut list still tell.
void AddListedBounds(const Dump& dump, const Tally& tally, Figures& stated) {
  // The limit was cut off too, so the pool may have had any room to grow.
  if (!stated.limit_bytes && stated.free_bytes) stated.room_bytes = kAnything;
  if (!stated.free_bytes && dump.totals) {
    stated.free_bytes = {tally.free,
                         std::max(tally.free, dump.totals->pool.high)};
  }
  const Figure& request = stated.failed_request_bytes;
  if (request && tally.largest_free >= request->high) {
    const uint64_t most = stated.free_bytes.value_or(kAnything).high;
    Narrow(stated.largest_free_bytes,
           ByteRange{tally.largest_free, std::max(tally.largest_free, most)});
  }
}

void CopyNames(const Names& names, State& state) {
  absl::flat_hash_map<uint32_t, uint32_t> indices;
  for (Chunk& chunk : state.chunks) {
    if (chunk.op_name == 0) continue;
    const auto [index, is_new] =
        indices.emplace(chunk.op_name, state.names.size());
    if (is_new) state.names.push_back(names[chunk.op_name]);
    chunk.op_name = index->second;
  }
}

}  // namespace

// Repeats are left out: two handlers on one logger print every line twice.
void Dump::Add(const Record& record) {
  if (const auto* line = record.As<ChunkLine>()) {
    if (!chunks.empty() && chunks.back() == line->chunk) return;
    chunks.push_back(line->chunk);
    tagged |= line->tagged;
    if (line->central_gap) central_gap = line->chunk.address;
  } else if (const auto* region = record.As<RegionLine>()) {
    const ListedRegion listed = {region->size, chunks.size()};
    if (regions.empty() || regions.back() != listed) regions.push_back(listed);
  } else if (const auto* first = record.As<Header>()) {
    header = *first;
    allocator = first->allocator;
  } else if (const auto* named = record.As<DumpFor>()) {
    if (allocator == 0) allocator = named->allocator;
  } else if (const auto* bin = record.As<BinLine>()) {
    if (bins.empty() || bins.back().bin != bin->bin) bins.push_back(*bin);
  } else if (const auto* bin_for = record.As<BinFor>()) {
    request = bin_for->request;
  } else if (const auto* row = record.As<SizeRow>()) {
    if (sizes.empty() || sizes.back().size != row->size) sizes.push_back(*row);
  } else if (const auto* sum_line = record.As<SumLine>()) {
    sum = sum_line->in_use;
  } else if (const auto* exact = record.As<Totals>()) {
    totals = *exact;
  } else if (const auto* rounded =
                 record.As<std::unique_ptr<RoundedTotals>>()) {
    totals = (*rounded)->totals;
    request = (*rounded)->request;
    free = (*rounded)->free;
  } else if (const auto* statistic = record.As<Statistic>()) {
    statistics[statistic->kind] = statistic->value;
  }
}

bool Dump::HasFigures() const {
  return !bins.empty() || !chunks.empty() || !sizes.empty() || sum || totals ||
         (statistics[Statistic::kInUse] && statistics[Statistic::kMaxInUse]);
}

State StateOf(Dump dump, const Names& names) {
  State state;
  state.framework = dump.header   ? dump.header->framework
                    : dump.tagged ? Framework::kJax
                                  : Framework::kTensorFlow;
  if (dump.allocator != 0) state.allocator_name = names[dump.allocator];
  if (dump.header) state.failed_op_name = names[dump.header->op];
  state.num_allocs = ExactOrNothing(dump.statistics[Statistic::kNumAllocs]);
  state.peak_bytes_in_use =
      ExactOrNothing(dump.statistics[Statistic::kMaxInUse]);
  state.largest_alloc_size =
      ExactOrNothing(dump.statistics[Statistic::kMaxAllocSize]);
  state.stated = StatedFigures(dump);
  if (dump.chunks.empty()) {
    for (const SizeRow& row : dump.sizes) {
      state.circumstances.listed_buffers.push_back(
          {ByteRange::Exactly(row.size), row.count});
    }
  }

  const std::vector<Region> filled = FilledRegions(dump);
  if (!SortChunks(dump.chunks)) return state;
  const Tally tally(dump);
  state.complete = IsWhole(dump, tally, state.stated, filled);
  if (!state.complete) {
    AddListedBounds(dump, tally, state.stated);
  } else if (filled.size() == dump.regions.size() && !filled.empty() &&
             dump.regions.front().first_chunk == 0) {
    state.regions = filled;
  } else {
    state.regions = RunsOf(dump.chunks);
  }
  state.chunks = std::move(dump.chunks);
  CopyNames(names, state);
  return state;
}

}  // namespace bfc::internal::logs
