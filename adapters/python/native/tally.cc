#include "adapters/python/native/tally.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "adapters/python/glue/torch_cuda/engine_calls.h"
#include "allocator/threads/thread_state.h"

namespace bfc::glue {
namespace {

void ForEachFigure(auto use) {
  for (size_t size_class = 0; size_class < kSizeClasses; ++size_class) {
    for (size_t measure = 0; measure < kMeasures; ++measure) {
      use(size_class, measure);
    }
  }
}

// Copies a thread's totals, and adds them to those of all threads.
void Collect(const auto& cells, auto& seen, auto& sum) {
  for (size_t measure = 0; measure < kMeasures; ++measure) {
    seen[kSmall][measure] = cells[kSmall][measure].get();
    seen[kLarge][measure] = cells[kLarge][measure].get();
    seen[kAll][measure] = seen[kSmall][measure] + seen[kLarge][measure];
  }
  ForEachFigure([&](size_t c, size_t m) { sum[c][m] += seen[c][m]; });
}

}  // namespace

Tally::Tally() {
  Counter& common = counters_.emplace_back();
  common.owner = this;  // No thread's state, not even a null one.
  for (auto& counter : by_slot_) counter = &common;
}

void Tally::AllocateAsNewcomer(size_t requested_bytes) {
  const std::lock_guard lock(mutex_);
  Counter& counter = ClaimCounter();
  if (counter.Allocate(requested_bytes)) ShareOut(&counter);
}

void Tally::FreeAsNewcomer(size_t requested_bytes) {
  const std::lock_guard lock(mutex_);
  ClaimCounter().Free(requested_bytes);
}

void Tally::Rise(const Counter& rising) {
  const std::lock_guard lock(mutex_);
  ShareOut(&rising);
}

void Tally::FreeAndWait(size_t requested_bytes) {
  const std::lock_guard lock(mutex_);
  Counter& counter = ClaimCounter();
  counter.Free(requested_bytes);
  AddWaiting(requested_bytes, 1);
  // That made room below the thread's ceiling, but none below the active peaks.
  ShareOut(&counter);
}

void Tally::Settle(size_t requested_bytes) {
  const std::lock_guard lock(mutex_);
  AddWaiting(requested_bytes, -1);
}

Counts Tally::Read() {
  const std::lock_guard lock(mutex_);
  const Sums sums = Sum();
  Counts counts;
  ForEachFigure([&](size_t c, size_t m) {
    const int64_t live = sums.allocated[c][m] - sums.freed[c][m];
    const int64_t allocated = sums.allocated[c][m] - at_reset_.allocated[c][m];
    const int64_t freed = sums.freed[c][m] - at_reset_.freed[c][m];
    counts.live[m][c] = {live, live_peak_[c][m], allocated, freed};
    counts.active[m][c] = {live + waiting_[c][m], active_peak_[c][m], allocated,
                           freed - waiting_[c][m] + waiting_at_reset_[c][m]};
  });
  return counts;
}

void Tally::ResetPeaks() {
  const std::lock_guard lock(mutex_);
  live_peak_ = active_peak_ = {};
  ShareOut(nullptr);
}

void Tally::ResetTotals() {
  const std::lock_guard lock(mutex_);
  at_reset_ = Sum();
  waiting_at_reset_ = waiting_;
}

Tally::Counter& Tally::ClaimCounter() {
  const internal::ThreadState* const self = internal::this_thread.state;
  Counter& common = counters_.front();
  if (self == nullptr) return common;
  if (by_slot_[self->slot] == &common) {
    counters_.emplace_back().owner = self;
    by_slot_[self->slot] = &counters_.back();
  }
  Counter& counter = *by_slot_[self->slot];
  return counter.owner == self ? counter : common;
}

void Tally::AddWaiting(size_t requested_bytes, int64_t sign) {
  const Measures<int64_t> amounts = AmountsOf(requested_bytes);
  for (const SizeClass size_class : {kAll, ClassOf(requested_bytes)}) {
    for (size_t measure = 0; measure < kMeasures; ++measure) {
      waiting_[size_class][measure] += sign * amounts[measure];
    }
  }
}

// Other threads go on counting. Their frees are read after their allocations,
// or blocks that were never live together could add up to a peak; and all is
// read again if an allocation came between, as far as patience allows.
Tally::Sums Tally::Sum() {
  constexpr int kTries = 8;
  Sums sums;
  for (int tries = 0; tries < kTries; ++tries) {
    sums = {};
    for (Counter& each : counters_) {
      Collect(each.allocated, each.seen_allocated, sums.allocated);
    }
    for (Counter& each : counters_) {
      Collect(each.freed, each.seen_freed, sums.freed);
    }
    if (std::ranges::all_of(counters_, [](const Counter& each) {
          return each.allocated[kSmall][kBlocks].get() +
                     each.allocated[kLarge][kBlocks].get() ==
                 each.seen_allocated[kAll][kBlocks];
        })) {
      break;
    }
  }
  ForEachFigure([&](size_t c, size_t m) {
    sums.freed[c][m] = std::min(sums.freed[c][m], sums.allocated[c][m]);
    const int64_t live = sums.allocated[c][m] - sums.freed[c][m];
    live_peak_[c][m] = std::max(live_peak_[c][m], live);
    active_peak_[c][m] = std::max(active_peak_[c][m], live + waiting_[c][m]);
  });
  return sums;
}

// Only among the threads that have allocated since the last time, so that of
// two that take turns, the one whose turn it is soon has it all.
void Tally::ShareOut(const Counter* rising) {
  const Sums sums = Sum();
  const auto is_busy = [&](const Counter& each) {
    return &each == rising ||
           each.seen_allocated[kAll][kBlocks] != each.blocks_when_shared;
  };
  const int64_t busy = std::ranges::count_if(counters_, is_busy);
  Table<int64_t> share = {};
  ForEachFigure([&](size_t c, size_t m) {
    const int64_t left =
        std::min(live_peak_[c][m], active_peak_[c][m] - waiting_[c][m]) -
        (sums.allocated[c][m] - sums.freed[c][m]);
    share[c][m] = busy > 1 ? left / busy : left;
  });
  for (Counter& each : counters_) {
    const bool gets_a_share = is_busy(each);
    ForEachFigure([&](size_t c, size_t m) {
      each.ceiling[c][m].set(each.seen_allocated[c][m] - each.seen_freed[c][m] +
                             (gets_a_share ? share[c][m] : 0));
    });
    each.blocks_when_shared = each.seen_allocated[kAll][kBlocks];
  }
}

}  // namespace bfc::glue
