#include "dump/formats/logs/order.h"

#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "dump/formats/logs/records.h"

namespace bfc::internal::logs {
namespace {

// Votes are positive for the usual order.
template <typename T>
int Vote(const T& before, const T& after) {
  return (before < after) - (after < before);
}

int VoteOfNeighbours(const Record& before, const Record& after) {
  if (before.As<ChunkLine>() && after.As<ChunkLine>()) {
    return Vote(before.As<ChunkLine>()->chunk.address,
                after.As<ChunkLine>()->chunk.address);
  }
  if (before.As<Statistic>() && after.As<Statistic>()) {
    return Vote(before.As<Statistic>()->kind, after.As<Statistic>()->kind);
  }
  if (before.As<ArenaLine>() && after.As<ArenaLine>()) {
    return Vote(before.As<ArenaLine>()->kind, after.As<ArenaLine>()->kind);
  }
  // Going from one failure's end to the next one's start looks like a step
  // back; and any error, not only a failure, has a traceback.
  const std::optional<Place> from = PlaceOf(before);
  const std::optional<Place> to = PlaceOf(after);
  if (!from || !to) return 0;
  if ((from->stage == Stage::kTraceback && to->stage != Stage::kRaised) ||
      (to->stage == Stage::kTraceback && from->stage != Stage::kRaised)) {
    return 0;
  }
  return Vote(*from, *to);
}

// Times of day decide over the few records of a short message.
int VoteOfClocks(double before, double after) {
  constexpr double kHalfDay = 12 * 3600;
  if (before < 0 || after < 0 || std::abs(after - before) > kHalfDay) return 0;
  return 2 * Vote(before, after);
}

}  // namespace

std::optional<Place> PlaceOf(const Record& record) {
  if (record.As<ChunkLine>() || record.As<RegionLine>()) {
    return Place{Stage::kList};
  }
  if (const auto* header = record.As<Header>()) {
    return Place{header->after_dump ? Stage::kLateHeader : Stage::kHeader};
  }
  if (record.As<DumpFor>()) return Place{Stage::kName};
  if (const auto* line = record.As<BinLine>()) {
    return Place{Stage::kBins, line->bin};
  }
  if (record.As<BinFor>()) return Place{Stage::kBinFor};
  if (const auto* row = record.As<SizeRow>()) {
    return Place{Stage::kSizes, row->size};
  }
  if (record.As<SumLine>()) return Place{Stage::kSum};
  if (record.As<Totals>() || record.As<std::unique_ptr<RoundedTotals>>()) {
    return Place{Stage::kTotals};
  }
  if (record.As<StatsLine>() || record.As<Statistic>()) {
    return Place{Stage::kStatistics};
  }
  if (record.As<Picture>()) return Place{Stage::kPicture};
  if (record.As<Traceback>()) return Place{Stage::kTraceback};
  if (const auto* message = record.As<Message>()) {
    if (message->telling == Message::Telling::kLogged) {
      return Place{Stage::kLogged};
    }
    if (message->telling == Message::Telling::kRaised) {
      return Place{Stage::kRaised};
    }
  }
  return std::nullopt;
}

bool IsNewestFirst(const Log& log) {
  struct Latest {
    const Record* record = nullptr;
    double clock = -1;
  };
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, Latest> by_thread;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, int64_t> latest_ids;
  int64_t votes = 0;
  for (const Record& record : log.records) {
    if (const auto* event = record.As<MemoryEvent>()) {
      if (event->kind != MemoryEvent::Kind::kAllocate) continue;
      int64_t& id = latest_ids[{record.process, event->allocator}];
      if (id != 0 && event->id != 0) votes += Vote(id, event->id);
      id = event->id;
      continue;
    }
    Latest& latest = by_thread[{record.process, record.thread}];
    if (latest.record) votes += VoteOfNeighbours(*latest.record, record);
    votes += VoteOfClocks(latest.clock, record.clock);
    latest = {&record, record.clock < 0 ? latest.clock : record.clock};
  }
  return votes < 0;
}

}  // namespace bfc::internal::logs
