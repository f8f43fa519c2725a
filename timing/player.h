// Plays a script on an allocator, and times it.
#ifndef BFC_TIMING_PLAYER_H_
#define BFC_TIMING_PLAYER_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "timing/callers.h"
#include "timing/library.h"
#include "timing/script.h"

namespace bfc::internal {

using Clock = std::chrono::steady_clock;

inline constexpr double kTailFraction = 0.999;

// For one thread at a time; several players may share an instance. After a call
// to the allocator fails, status() says so and nothing more is played or
// measured.
class Player {
 public:
  // Plays the script's setup. The instance and script must outlive the player.
  Player(const Instance& instance, const Script& script)
      : Player(instance, script, PlainCaller(instance)) {}
  Player(const Instance& instance, const Script& script, const Caller& caller);
  // Frees what is still alive.
  ~Player();
  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;

  void Play(std::span<const Step> steps);

  // Plays the loop whole, again and again until `deadline` and at least once.
  // Returns the number of steps.
  uint64_t PlayUntil(Clock::time_point deadline);

  // Plays the loop once, and returns the most memory that the allocator has
  // held, if it tells.
  std::optional<uint64_t> PlayForPeakMemory();

  // Plays the loop often enough to tell its tail, and returns the nanoseconds
  // that each step took, less the cost of reading the clock.
  std::vector<double> TimeEachStep();

  const absl::Status& status() const { return status_; }

 private:
  const Instance& instance_;
  const Script& script_;
  const Caller caller_;
  std::vector<void*> pointers_;  // By slot; null if vacant.
  absl::Status status_;
};

// glibc leaves the atomics out of its locks until a second thread has run,
// which in a runtime is always.
void BecomeMultiThreaded();

inline double NanosSince(Clock::time_point start) {
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

// The value that `fraction` of `values` lie below, or 0 if there are none.
double Quantile(std::vector<double> values, double fraction);

}  // namespace bfc::internal

#endif  // BFC_TIMING_PLAYER_H_
