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
  bool is_own = false;  // The job ran with these options.
};

// `options` must name a growth; its limit is ignored. `on_progress`, if set,
// hears the share of the search that is done.
absl::StatusOr<Fit> FindFit(
    const History& history, const Options& options,
    const std::function<void(double)>& on_progress = nullptr);

// The least gain that any command counts on.
constexpr uint64_t MarginOf(uint64_t limit) { return limit / 100; }

// What to name for a history that runs in `limit`. A replay follows a GPU job
// exactly only on PyTorch's allocator; on another, when its streams finish and
// what the driver keeps are guesses, so this adds the margin.
uint64_t WithHeadroom(const History& history, const Options& options,
                      uint64_t limit);

// The smallest limit by bisection alone, which is quick but may miss one.
// It is above `near` only if the history fails there. Empty on an error.
std::optional<uint64_t> BisectLimit(
    const History& history, const Options& options,
    std::optional<uint64_t> near = std::nullopt);

}  // namespace bfc

#endif  // BFC_DUMP_REPLAY_FIT_H_
