#include "dump/replay/fit.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/base/pytorch_conf.h"
#include "allocator/options.h"
#include "allocator/policy/rules.h"
#include "allocator/stats.h"
#include "dump/model/history.h"
#include "dump/model/peak.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"

namespace bfc {
namespace {

constexpr uint64_t kGranule = 256;
constexpr uint64_t kPyTorchUnit = 2 << 20;  // Its segments are multiples.
constexpr uint64_t kLargestLimit = uint64_t{1} << 56;
constexpr std::array<uint64_t, 13> kCardGiB = {4,  6,  8,  12, 16,  24, 32,
                                               40, 48, 80, 96, 140, 192};

// A scan replays about this many events, within these bounds on its replays.
constexpr uint64_t kEventsPerScan = 16'000'000;
constexpr uint64_t kFewestScanPoints = 8;
constexpr uint64_t kMostScanPoints = 1024;
constexpr uint64_t kUsualOtherReplays = 40;

uint64_t ScanPoints(const History& history, const Options& options) {
  // Streams that share one arena take about ten times as long for an event.
  const bool streams_share =
      history.streams > 1 && internal::NeedsOneArena(options);
  const uint64_t events = kEventsPerScan / (streams_share ? 10 : 1);
  return std::clamp(events / (history.events.size() + 1), kFewestScanPoints,
                    kMostScanPoints);
}

// After an error, every limit seems to run, which ends each loop quickly.
class Search {
 public:
  Search(const History& history, Options options,
         const std::function<void(double)>& on_progress)
      : history_(history),
        options_(std::move(options)),
        on_progress_(on_progress),
        peak_(FindPeak(history).bytes),
        scan_points_(ScanPoints(history, options_)) {}

  absl::StatusOr<Fit> Run() {
    if (peak_ > kLargestLimit / 16) return TooLarge();
    Fit fit = {.policy = options_.policy, .growth = *options_.growth};
    fit.limit_bytes = WithHeadroom(history_, options_, SmallestLimit());
    if (!Runs(fit.limit_bytes)) fit.limit_bytes = Climb(fit.limit_bytes);
    fit.is_own = IsOwn();
    fit.card_bytes = SmallestCard(fit.limit_bytes);
    if (fit.growth != Growth::kFixed) {
      const uint64_t ample = std::max(uint64_t{1} << 40, 16 * fit.limit_bytes);
      fit.unlimited_pool_bytes = ReplayAt(ample).peak_pool_bytes;
    }
    if (options_.policy == Policy::kPyTorch) {
      fit.pytorch_conf = FormatPyTorchConf(ConfToPaste());
    } else if (fit.growth == Growth::kPaged) {
      MeasurePaging(fit);
    }
    if (!status_.ok()) return status_;
    return fit;
  }

  std::optional<uint64_t> Near(std::optional<uint64_t> limit) {
    if (peak_ > kLargestLimit / 16) return std::nullopt;
    unit_ = UnitAt(peak_);
    const uint64_t smallest =
        limit && Runs(*limit)
            ? Bisect(std::min(Floor(), *limit), *limit)
            : Climb(std::max(Floor(), limit.value_or(0) / unit_ * unit_));
    return status_.ok() ? std::optional(smallest) : std::nullopt;
  }

 private:
  bool IsOwn() const {
    const Options own = OwnAllocator(history_);
    return KnowsOwnAllocator(history_) && options_.policy == own.policy &&
           options_.growth == own.growth && options_.pytorch == own.pytorch;
  }

  PyTorchConf ConfToPaste() const {
    PyTorchConf conf = ConfOf(options_);
    if (history_.pytorch) conf.others = history_.pytorch->conf.others;
    return conf;
  }

  // Nothing runs in less than its live bytes.
  uint64_t Floor() const {
    return peak_ == 0 ? 0 : (peak_ - 1) / unit_ * unit_;
  }

  // A smaller limit may run by luck, but is no answer for a job that died.
  uint64_t FloorAboveDeath() {
    if (!history_.died || !IsOwn()) return Floor();
    const uint64_t died_in = history_.failures.back().limit_bytes.value_or(0);
    if (died_in <= Floor() || Runs(died_in)) return Floor();
    return died_in / unit_ * unit_;
  }

  static absl::Status TooLarge() {
    return absl::InvalidArgumentError(
        "the history needs petabytes; check its sizes and alignments");
  }

  Stats ReplayAt(uint64_t limit) {
    if (!status_.ok()) return {};
    if (on_progress_) {
      on_progress_(std::min(1.0, static_cast<double>(replays_++) /
                                     (scan_points_ + kUsualOtherReplays)));
    }
    options_.limit = limit;
    const absl::StatusOr<Stats> stats = ReplayForStats(history_, options_);
    status_ = stats.status();
    return stats.value_or(Stats{});
  }

  bool Runs(uint64_t limit) { return ReplayAt(limit).failed_allocations == 0; }

  // The default page size depends on the limit.
  uint64_t UnitAt(uint64_t limit) {
    if (options_.policy == Policy::kPyTorch) return kPyTorchUnit;
    if (options_.growth != Growth::kPaged) return kGranule;
    if (options_.page_size) return std::max(kGranule, *options_.page_size);
    Options options = options_;
    options.limit = std::max<uint64_t>(limit, 1 << 20);
    return std::max(kGranule,
                    ReplayForStats({}, options).value_or(Stats{}).page_size);
  }

  // From a limit that fails, in doubling strides.
  uint64_t Climb(uint64_t fails) {
    uint64_t step = std::max(unit_, peak_ / 64 / unit_ * unit_);
    for (; !Runs(fails + step); step *= 2) {
      fails += step;
      if (fails > kLargestLimit) status_ = TooLarge();
    }
    return Bisect(fails, fails + step);
  }

  uint64_t SmallestLimit() {
    unit_ = UnitAt(peak_);
    const uint64_t floor = FloorAboveDeath();
    const uint64_t runs = Climb(floor);
    // bfc's paged placement ignores the limit, so more memory never hurts.
    // Elsewhere the limit sizes the last region, or decides when the cache is
    // emptied, and so changes every later choice.
    const bool monotone = options_.policy == Policy::kCompact &&
                          options_.growth == Growth::kPaged &&
                          UnitAt(runs) == unit_;
    return monotone ? runs : Scan(floor, runs);
  }

  // A limit that runs, one unit above a limit that fails.
  uint64_t Bisect(uint64_t fails, uint64_t runs) {
    while (runs - fails > unit_) {
      const uint64_t middle =
          fails + std::max<uint64_t>((runs - fails) / unit_ / 2, 1) * unit_;
      (Runs(middle) ? runs : fails) = middle;
    }
    return runs;
  }

  // Tries evenly spaced limits from below, and refines the first that runs.
  uint64_t Scan(uint64_t fails, uint64_t runs) {
    const uint64_t units = (runs - fails) / unit_;
    const uint64_t step = (units + scan_points_ - 1) / scan_points_ * unit_;
    for (; fails + step < runs; fails += step) {
      if (Runs(fails + step)) return Bisect(fails, fails + step);
    }
    return runs;
  }

  std::optional<uint64_t> SmallestCard(uint64_t limit) {
    uint64_t died_in = 0;
    if (history_.died)
      died_in = history_.failures.back().limit_bytes.value_or(0);
    if (history_.cut || (history_.died && died_in == 0)) return std::nullopt;
    for (const uint64_t gib : kCardGiB) {
      // The job's card was at least the first that holds what it had.
      if (died_in != 0) {
        if (gib << 30 >= died_in) died_in = 0;
        continue;
      }
      const uint64_t usable = (gib << 30) - kCardReserveBytes;
      if (usable >= limit && Runs(usable)) return gib << 30;
    }
    return std::nullopt;
  }

  void MeasurePaging(Fit& fit) {
    const uint64_t tight = fit.limit_bytes;
    const uint64_t roomy = std::max(tight, *fit.unlimited_pool_bytes);
    const uint64_t between = tight + (roomy - tight) / unit_ / 2 * unit_;
    for (const uint64_t limit : {tight, between, roomy}) {
      if (!fit.paging_costs.empty()) {
        const PagingCost& last = fit.paging_costs.back();
        if (last.limit_bytes == limit || last.pages_moved == 0) continue;
      }
      const Stats stats = ReplayAt(limit);
      if (stats.failed_allocations != 0) continue;
      fit.paging_costs.push_back({limit, stats.page_size, stats.pages_moved});
    }
  }

  const History& history_;
  Options options_;
  const std::function<void(double)>& on_progress_;
  const uint64_t peak_;
  const uint64_t scan_points_;
  uint64_t unit_ = kGranule;  // Every limit tried is a multiple of this.
  uint64_t replays_ = 0;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Fit> FindFit(const History& history, const Options& options,
                            const std::function<void(double)>& on_progress) {
  return Search(history, options, on_progress).Run();
}

uint64_t WithHeadroom(const History& history, const Options& options,
                      uint64_t limit) {
  if (!RanOnGpu(history) || options.policy == Policy::kPyTorch) return limit;
  return limit +
         (MarginOf(limit) + kPyTorchUnit / 2) / kPyTorchUnit * kPyTorchUnit;
}

std::optional<uint64_t> BisectLimit(const History& history,
                                    const Options& options,
                                    std::optional<uint64_t> near) {
  const std::function<void(double)> no_progress;
  return Search(history, options, no_progress).Near(near);
}

}  // namespace bfc
