// The smallest limit that a history runs in.
#ifndef BFC_DUMP_REPLAY_FIT_H_
#define BFC_DUMP_REPLAY_FIT_H_

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/options.h"
#include "dump/model/history.h"

namespace bfc {

// Every valid pair but policy=pytorch's, the default first.
inline constexpr std::array<std::pair<Policy, Growth>, 5> kConfigurations = {{
    {Policy::kCompact, Growth::kPaged},
    {Policy::kCompact, Growth::kFixed},
    {Policy::kCompact, Growth::kRegions},
    {Policy::kTensorFlow, Growth::kFixed},
    {Policy::kTensorFlow, Growth::kRegions},
}};

// What a card's driver and libraries are assumed to keep for themselves.
inline constexpr uint64_t kCardReserveBytes = uint64_t{1} << 30;

// The pages that a whole replay moved under one limit.
struct PagingCost {
  uint64_t limit_bytes = 0;
  uint64_t page_size = 0;
  uint64_t pages_moved = 0;
};

// The history has been replayed to its end under every limit here.
struct Fit {
  Policy policy = Policy::kCompact;
  Growth growth = Growth::kPaged;
  uint64_t limit_bytes = 0;
  // The smallest common size of card that runs it, less kCardReserveBytes.
  // Never one that the job died on, so it is empty if that could be any, or if
  // the history is cut.
  std::optional<uint64_t> card_bytes;
  // The pool's peak when no limit holds it back. Empty for fixed growth.
  std::optional<uint64_t> unlimited_pool_bytes;
  // For paged growth: at `limit_bytes`, then at roomier limits.
  std::vector<PagingCost> paging_costs;
  // Under policy=pytorch, its settings as PyTorch spells them.
  std::optional<std::string> pytorch_conf;
  bool is_own = false;  // They are the job's.
};

// `options` must name a growth; its limit is ignored. `on_progress`, if set,
// hears the share of the search that is done.
absl::StatusOr<Fit> FindFit(
    const History& history, const Options& options,
    const std::function<void(double)>& on_progress = nullptr);

// By how much `limit` could fall; empty if the history does not run in it.
std::optional<uint64_t> FindSpare(const History& history,
                                  const Options& options, uint64_t limit);

}  // namespace bfc

#endif  // BFC_DUMP_REPLAY_FIT_H_
