#include "dump/replay/retracer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <tuple>

#include "allocator/allocation.h"
#include "allocator/allocator.h"
#include "allocator/base/extent.h"
#include "allocator/base/units.h"
#include "allocator/engine/pytorch_engine.h"
#include "allocator/policy/pytorch_rules.h"
#include "dump/model/history.h"
#include "dump/replay/settings.h"

namespace bfc {

using internal::Address;
using internal::Bytes;
using internal::PyTorchRules;

Retracer::Retracer(const History& history, Allocator& allocator,
                   ToRequest to_request)
    : history_(history),
      record_(*history.pytorch),
      rules_(record_.conf.settings, record_.conf.expandable_segments),
      allocator_(allocator),
      engine_(static_cast<internal::PyTorchEngine&>(
          internal::EngineOf(allocator))) {
  if (!AreOwnSettings(history, allocator.options())) return;
  ranks_ = record_.ties_by_address;
  began_as_recorded_ = Bytes{history.pool_at_start_bytes} <=
                       rules_.Cap(Bytes{*allocator.options().limit});
  if (began_as_recorded_) RestoreSegments(to_request);
}

void Retracer::RestoreSegments(ToRequest to_request) {
  // The runs of pages of one stream, pool and size class share a range.
  std::map<std::tuple<uint32_t, uint32_t, bool>, uint64_t> range_starts;
  for (const Segment& segment : record_.segments) {
    uint64_t origin = segment.address;
    if (record_.conf.expandable_segments) {
      const auto [start, added] = range_starts.try_emplace(
          {segment.stream, segment.pool, segment.small});
      if (added) start->second = StartOfRange(segment);
      origin = start->second;
    }
    if (ranks_) engine_.RankNextSegment(segment.rank);
    const auto region = engine_.RestoreSegment(
        to_request(segment.stream, segment.pool), segment.small,
        Bytes{segment.address - origin}, Bytes{segment.size});
    began_as_recorded_ &= region.has_value();
    if (!region) continue;
    restored_[segment.address] =
        Raw(region->address) + (segment.address - origin);
    origins_[region->ordinal] = origin;
  }
}

// The pages below the first run may be mapped again later.
uint64_t Retracer::StartOfRange(const Segment& first) const {
  uint64_t lowest = first.address;
  for (const Event& event : history_.events) {
    const Buffer& buffer = history_.buffers[event.buffer];
    if (buffer.address != 0 && event.stream == first.stream &&
        buffer.pool == first.pool &&
        PyTorchRules::IsSmall(Bytes{buffer.bytes}) == first.small) {
      lowest = std::min(lowest, buffer.address);
    }
  }
  const uint64_t page = Raw(rules_.PageSize(first.small));
  return first.address - (first.address - lowest + page - 1) / page * page;
}

void Retracer::Approach(size_t index) {
  const auto& moments = record_.cache_emptied;
  if (times_emptied_ < moments.size() && moments[times_emptied_] <= index) {
    ++times_emptied_;
    allocator_.Trim();
  }
  const Event& event = history_.events[index];
  if (ranks_ && event.kind != Event::Kind::kFree) {
    engine_.RankNextSegment(event.buffer < record_.blocks.size()
                                ? record_.blocks[event.buffer].rank
                                : PyTorchRecord::kLastRank);
  }
}

void* Retracer::Restore(uint32_t buffer) {
  const Buffer& older = history_.buffers[buffer];
  const auto next = restored_.upper_bound(older.address);
  if (next == restored_.begin()) return nullptr;
  const auto [recorded, replayed] = *std::prev(next);
  const auto block =
      internal::Extent::At(Address{replayed + (older.address - recorded)},
                           Bytes{record_.blocks[buffer].size});
  return engine_.RestoreBlock(block, Bytes{older.bytes})
             ? PointerTo(block.begin)
             : nullptr;
}

bool Retracer::IsAsRecorded(uint32_t buffer, const Allocation& allocation) {
  if (buffer >= record_.blocks.size()) return false;
  const uint64_t origin = history_.buffers[buffer].address - allocation.offset;
  const auto [known, is_new] = origins_.try_emplace(allocation.region);
  if (is_new && record_.blocks[buffer].grew_pool) known->second = origin;
  return known->second == origin;
}

}  // namespace bfc
