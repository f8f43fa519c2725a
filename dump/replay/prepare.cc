#include "dump/replay/prepare.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "dump/model/history.h"
#include "dump/model/pytorch_record.h"
#include "dump/replay/older_blocks.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"

namespace bfc {
namespace {

using Limit = std::optional<uint64_t>;

// The likeliest first. Where a cap or the card refused and no figure says how
// much there was, the largest pool serves: all that was granted fits in it, and
// nothing that was refused does.
std::vector<Limit> LimitsToTry(const History& history) {
  std::vector<Limit> limits;
  if (!history.died) limits.emplace_back();
  if (!history.failures.empty() && history.failures.back().limit_bytes > 0) {
    limits.push_back(history.failures.back().limit_bytes);
  }
  const PyTorchRecord& record = *history.pytorch;
  if ((history.died || record.met_limit) && record.peak_pool_bytes != 0) {
    limits.emplace_back(record.peak_pool_bytes);
  }
  return limits;
}

// A segment's place among all that the job had, by address. Beyond 65,535
// segments, neighbours share a rank.
void RankSegments(History& history) {
  PyTorchRecord& record = *history.pytorch;
  std::vector<std::pair<uint64_t, uint16_t*>> segments;
  segments.reserve(record.segments.size());
  for (PyTorchRecord::Segment& segment : record.segments) {
    segments.emplace_back(segment.address, &segment.rank);
  }
  for (size_t i = 0; i < record.blocks.size(); ++i) {
    if (!record.blocks[i].grew_pool) continue;
    segments.emplace_back(history.buffers[i].address, &record.blocks[i].rank);
  }
  std::ranges::sort(segments);
  const size_t sharing = segments.size() / UINT16_MAX + 1;
  for (size_t i = 0; i < segments.size(); ++i) {
    *segments[i].second = static_cast<uint16_t>(i / sharing);
  }
}

// Keeps the reading under which a replay ends as the job did, and of those the
// one that matches the most addresses.
void Calibrate(History& history) {
  PyTorchRecord& record = *history.pytorch;
  using Score = std::pair<bool, uint64_t>;
  const Score perfect(true, RecordedAllocations(history));
  std::optional<Score> best;
  std::pair<Limit, bool> reading;
  for (const Limit& limit : LimitsToTry(history)) {
    for (const bool by_address : {false, true}) {
      if (best == perfect) break;
      record.limit_bytes = limit;
      record.ties_by_address = by_address;
      const absl::StatusOr<ReplayResult> result =
          Replay(history, OwnAllocator(history));
      if (!result.ok()) continue;
      const Score score(result->failed_event == history.fatal_event,
                        result->matched_addresses.value_or(0));
      if (score <= best) continue;
      best = score;
      reading = {limit, by_address};
    }
  }
  std::tie(record.limit_bytes, record.ties_by_address) = reading;
}

}  // namespace

void PrepareForReplay(History& history) {
  MakeFatalRequest(history);
  if (!history.pytorch || std::exchange(history.pytorch->prepared, true))
    return;
  RankSegments(history);
  SizeOlderBlocks(history);
  Calibrate(history);
}

}  // namespace bfc
