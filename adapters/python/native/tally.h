#ifndef BFC_ADAPTERS_PYTHON_NATIVE_TALLY_H_
#define BFC_ADAPTERS_PYTHON_NATIVE_TALLY_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>

#include "adapters/python/glue/torch_cuda/engine_calls.h"
#include "allocator/threads/thread_state.h"

namespace bfc::glue {

// PyTorch's totals and peaks of small and large blocks. Thread-safe.
//
// Each thread counts for itself, up to a ceiling, and the ceilings add up to no
// more than the peaks so far. So only a thread that passes its ceiling takes
// the mutex, to look for a new peak and share out what is left below it. Peaks
// are exact, but for calls that overlap in time.
class Tally {
 public:
  Tally();

  [[gnu::always_inline]] void Allocate(size_t requested_bytes) {
    Counter* const own = OwnCounter();
    if (own == nullptr) [[unlikely]]
      return AllocateAsNewcomer(requested_bytes);
    if (own->Allocate(requested_bytes)) [[unlikely]]
      Rise(*own);
  }

  // Of a block that settles at once.
  [[gnu::always_inline]] void Free(size_t requested_bytes) {
    Counter* const own = OwnCounter();
    if (own == nullptr) [[unlikely]]
      return FreeAsNewcomer(requested_bytes);
    own->Free(requested_bytes);
  }

  void FreeAndWait(size_t requested_bytes);
  void Settle(size_t requested_bytes);

  Counts Read();
  void ResetPeaks();
  void ResetTotals();

 private:
  template <typename Number>
  using Measures = std::array<Number, kMeasures>;
  template <typename Number>
  using Table = std::array<Measures<Number>, kSizeClasses>;

  // Any thread may read it, and only one writes at a time.
  struct Cell {
    int64_t get() const { return value.load(std::memory_order_acquire); }
    void set(int64_t to) { value.store(to, std::memory_order_release); }
    int64_t Add(int64_t amount) {
      const int64_t sum = get() + amount;
      set(sum);
      return sum;
    }

    std::atomic<int64_t> value = 0;
  };

  struct alignas(128) Counter {
    // Whether that has passed a ceiling.
    [[gnu::always_inline]] bool Allocate(size_t requested_bytes) {
      const Measures<int64_t> amounts = AmountsOf(requested_bytes);
      const SizeClass own = ClassOf(requested_bytes);
      const size_t other = kSmall + kLarge - own;
      int64_t signs = 0;
#pragma GCC unroll 3
      for (size_t measure = 0; measure < kMeasures; ++measure) {
        const int64_t net = allocated[own][measure].Add(amounts[measure]) -
                            freed[own][measure].get();
        const int64_t all =
            net + allocated[other][measure].get() - freed[other][measure].get();
        signs |= (ceiling[own][measure].get() - net) |
                 (ceiling[kAll][measure].get() - all);
      }
      return signs < 0;
    }

    [[gnu::always_inline]] void Free(size_t requested_bytes) {
      const Measures<int64_t> amounts = AmountsOf(requested_bytes);
      Measures<Cell>& totals = freed[ClassOf(requested_bytes)];
#pragma GCC unroll 3
      for (size_t measure = 0; measure < kMeasures; ++measure) {
        totals[measure].Add(amounts[measure]);
      }
    }

    const void* owner = nullptr;
    // They only rise, and their row kAll is not kept.
    Table<Cell> allocated;
    Table<Cell> freed;
    Table<Cell> ceiling;  // On the difference of the two.

    // As the last Sum() found them.
    Table<int64_t> seen_allocated = {};
    Table<int64_t> seen_freed = {};
    int64_t blocks_when_shared = 0;
  };

  // Of all threads, since the start.
  struct Sums {
    Table<int64_t> allocated = {};
    Table<int64_t> freed = {};
  };

  static SizeClass ClassOf(size_t requested_bytes) {
    return requested_bytes <= kLargestSmallBlock ? kSmall : kLarge;
  }
  static Measures<int64_t> AmountsOf(size_t requested_bytes) {
    const size_t bytes = (requested_bytes + kBlockUnit - 1) & ~(kBlockUnit - 1);
    return {1, static_cast<int64_t>(bytes),
            static_cast<int64_t>(requested_bytes)};
  }

  // Null if the thread has none, as yet or because its slot is taken.
  Counter* OwnCounter() {
    Counter* const counter =
        by_slot_[internal::this_thread.slot].load(std::memory_order_acquire);
    return counter->owner == internal::this_thread.state ? counter : nullptr;
  }

  void AllocateAsNewcomer(size_t requested_bytes);
  void FreeAsNewcomer(size_t requested_bytes);
  void Rise(const Counter& rising);

  // All that follows requires the mutex.
  Counter& ClaimCounter();
  void AddWaiting(size_t requested_bytes, int64_t sign);
  // Brings the peaks up to date.
  Sums Sum();
  void ShareOut(const Counter* rising);

  std::array<std::atomic<Counter*>, internal::ThreadState::kSlots> by_slot_;

  std::mutex mutex_;
  // The first is for threads that have none, under the mutex.
  std::deque<Counter> counters_;
  Table<int64_t> waiting_ = {};
  Table<int64_t> live_peak_ = {};
  Table<int64_t> active_peak_ = {};
  Sums at_reset_;
  Table<int64_t> waiting_at_reset_ = {};
};

}  // namespace bfc::glue

#endif  // BFC_ADAPTERS_PYTHON_NATIVE_TALLY_H_
