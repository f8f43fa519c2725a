#include "timing/contest.h"

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "timing/library.h"
#include "timing/player.h"
#include "timing/script.h"

namespace bfc::internal {
namespace {

constexpr int kRounds = 7;
constexpr std::chrono::milliseconds kRoundLength{5};

class Lane {
 public:
  // The first pass measures memory, and warms the allocator up.
  Lane(const Contestant& contestant, const Script& script)
      : instance_(Instance::Create(contestant.library, contestant.options)) {
    if (!instance_.ok()) return;
    peak_pool_bytes_ = player_.emplace(*instance_, script).PlayForPeakMemory();
  }

  void RunRound() {
    if (!player_) return;
    const Clock::time_point start = Clock::now();
    const uint64_t steps = player_->PlayUntil(start + kRoundLength);
    rounds_.push_back(NanosSince(start) / steps);
  }

  absl::StatusOr<Timing> Finish() {
    if (!player_) return instance_.status();
    const double tail = Quantile(player_->TimeEachStep(), kTailFraction);
    if (!player_->status().ok()) return player_->status();
    return Timing{Quantile(rounds_, 0.5), tail, peak_pool_bytes_};
  }

 private:
  absl::StatusOr<Instance> instance_;
  std::optional<Player> player_;
  std::optional<uint64_t> peak_pool_bytes_;
  std::vector<double> rounds_;
};

}  // namespace

std::vector<absl::StatusOr<Timing>> RunContest(
    const std::vector<Contestant>& contestants, const Script& script,
    const std::function<void(double)>& on_progress) {
  BecomeMultiThreaded();
  std::deque<Lane> lanes;
  for (const Contestant& contestant : contestants)
    lanes.emplace_back(contestant, script);
  for (int round = 0; round < kRounds; ++round) {
    on_progress((round + 1.0) / (kRounds + 2));
    for (Lane& lane : lanes) lane.RunRound();
  }
  std::vector<absl::StatusOr<Timing>> timings;
  timings.reserve(lanes.size());
  for (Lane& lane : lanes) timings.push_back(lane.Finish());
  return timings;
}

}  // namespace bfc::internal
