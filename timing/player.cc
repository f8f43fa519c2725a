#include "timing/player.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "allocator/base/byte_size.h"
#include "bfc/bfc.h"
#include "timing/callers.h"
#include "timing/library.h"
#include "timing/script.h"

namespace bfc::internal {
namespace {

// A malloc keeps no peak and is slow to ask, so it is asked this often, and at
// the peak of live bytes.
constexpr size_t kMemorySamples = 64;
constexpr size_t kTailSamples = 20'000;

[[gnu::cold]] absl::Status Failure(const Step& step) {
  if (step.bytes == 0) return absl::InternalError("a free was refused");
  return absl::ResourceExhaustedError(
      absl::StrCat("could not allocate ", FormatSize(step.bytes)));
}

// Calls `after_step()` after each step. Everything that the loop needs is
// copied first, so that it stays in registers.
absl::Status PlayWith(auto caller, std::span<const Step> steps, void** pointers,
                      auto after_step) {
  for (const Step& step : steps) {
    void*& pointer = pointers[step.slot];
    if (step.bytes != 0) {
      pointer = caller.Allocate(step);
      if (pointer == nullptr) [[unlikely]]
        return Failure(step);
    } else if (caller.Deallocate(step.slot, std::exchange(pointer, nullptr)) !=
               BFC_OK) [[unlikely]] {
      return Failure(step);
    }
    after_step();
  }
  return absl::OkStatus();
}

absl::Status PlaySteps(const Caller& caller, std::span<const Step> steps,
                       void** pointers, auto after_step) {
  return std::visit(
      [&](auto one) { return PlayWith(one, steps, pointers, after_step); },
      caller);
}

double ClockCostNanos() {
  constexpr int kReads = 1000;
  std::vector<double> batches;
  for (int batch = 0; batch < 5; ++batch) {
    const Clock::time_point start = Clock::now();
    for (int i = 1; i < kReads; ++i) static_cast<void>(Clock::now());
    batches.push_back(NanosSince(start) / kReads);
  }
  return std::ranges::min(batches);
}

}  // namespace

Player::Player(const Instance& instance, const Script& script,
               const Caller& caller)
    : instance_(instance),
      script_(script),
      caller_(caller),
      pointers_(script.slots) {
  Play(script.setup);
}

Player::~Player() {
  for (uint32_t slot = 0; slot < pointers_.size(); ++slot) {
    if (pointers_[slot] == nullptr) continue;
    std::visit([&](auto caller) { caller.Deallocate(slot, pointers_[slot]); },
               caller_);
  }
}

void Player::Play(std::span<const Step> steps) {
  if (!status_.ok()) return;
  status_ = PlaySteps(caller_, steps, pointers_.data(), [] {});
}

uint64_t Player::PlayUntil(Clock::time_point deadline) {
  uint64_t steps = 0;
  do {
    Play(script_.loop);
    steps += script_.loop.size();
  } while (status_.ok() && Clock::now() < deadline);
  return steps;
}

std::optional<uint64_t> Player::PlayForPeakMemory() {
  if (!status_.ok()) return std::nullopt;
  const size_t live_peak = FindLivePeak(script_).steps;
  const size_t interval = (script_.loop.size() / kMemorySamples) + 1;
  std::optional<uint64_t> peak;
  size_t played = 0;
  status_ = PlaySteps(caller_, script_.loop, pointers_.data(), [&] {
    ++played;
    if (played != live_peak && played % interval != 0) return;
    if (const std::optional<bfc_stats> stats = instance_.Stats()) {
      peak = std::max(
          {peak.value_or(0), stats->pool_bytes, stats->peak_pool_bytes});
    }
  });
  return peak;
}

std::vector<double> Player::TimeEachStep() {
  std::vector<double> nanos;
  std::vector<Clock::time_point> times(script_.loop.size() + 1);
  const double clock_cost = ClockCostNanos();
  while (status_.ok() && !script_.loop.empty() && nanos.size() < kTailSamples) {
    Clock::time_point* latest = times.data();
    *latest = Clock::now();
    status_ = PlaySteps(caller_, script_.loop, pointers_.data(),
                        [&] { *++latest = Clock::now(); });
    for (const Clock::time_point* time = times.data(); time < latest; ++time) {
      const std::chrono::duration<double, std::nano> taken = time[1] - time[0];
      nanos.push_back(std::max(taken.count() - clock_cost, 0.0));
    }
  }
  return nanos;
}

void BecomeMultiThreaded() {
  std::thread([] {}).join();
}

double Quantile(std::vector<double> values, double fraction) {
  if (values.empty()) return 0;
  const auto rank = static_cast<size_t>(fraction * values.size());
  const auto nth = values.begin() + std::min(rank, values.size() - 1);
  std::ranges::nth_element(values, nth);
  return *nth;
}

}  // namespace bfc::internal
