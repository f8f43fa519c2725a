// PyTorch's counts of blocks, against a model that keeps each figure plainly.
#include "adapters/python/native/tally.h"

#include <algorithm>
#include <barrier>
#include <cstddef>
#include <cstdint>
#include <random>
#include <thread>
#include <vector>

#include "adapters/python/glue/torch_cuda/engine_calls.h"
#include "allocator/threads/thread_state.h"
#include "gtest/gtest.h"

namespace bfc::glue {
namespace {

using internal::ThreadState;

void Change(Counts::Table& table, size_t requested_bytes, int64_t sign) {
  const Block block = {.requested_bytes = requested_bytes};
  const size_t amounts[] = {1, block.bytes(), requested_bytes};
  for (const Measure measure : {kBlocks, kBytes, kRequestedBytes}) {
    for (const SizeClass size_class :
         {kAll, requested_bytes <= (1 << 20) ? kSmall : kLarge}) {
      Count& count = table[measure][size_class];
      const auto amount = static_cast<int64_t>(amounts[measure]);
      count.current += sign * amount;
      count.peak = std::max(count.peak, count.current);
      (sign > 0 ? count.allocated : count.freed) += amount;
    }
  }
}

// Makes the same random calls of a tally and of the model.
class Program {
 public:
  void Step() {
    const unsigned choice = random_() % 1000;
    if (choice < 480 && live_.size() < 30) {
      live_.push_back(1 + random_() % (2 << 20));
      tally_.Allocate(live_.back());
      Change(model_.live, live_.back(), 1);
      Change(model_.active, live_.back(), 1);
    } else if (choice < 900 && !live_.empty()) {
      const size_t bytes = TakeFrom(live_);
      tally_.Free(bytes);
      Change(model_.live, bytes, -1);
      Change(model_.active, bytes, -1);
    } else if (choice < 940 && !live_.empty()) {
      waiting_.push_back(TakeFrom(live_));
      tally_.FreeAndWait(waiting_.back());
      Change(model_.live, waiting_.back(), -1);
    } else if (choice < 990 && !waiting_.empty()) {
      const size_t bytes = TakeFrom(waiting_);
      tally_.Settle(bytes);
      Change(model_.active, bytes, -1);
    } else if (choice >= 996) {
      Reset(/*peaks=*/choice % 2 == 0);
    }
  }

  bool Agrees() {
    const Counts counts = tally_.Read();
    return counts.live == model_.live && counts.active == model_.active;
  }

 private:
  size_t TakeFrom(std::vector<size_t>& sizes) {
    std::swap(sizes[random_() % sizes.size()], sizes.back());
    const size_t bytes = sizes.back();
    sizes.pop_back();
    return bytes;
  }

  void Reset(bool peaks) {
    peaks ? tally_.ResetPeaks() : tally_.ResetTotals();
    for (Counts::Table* table : {&model_.live, &model_.active}) {
      for (auto& row : *table) {
        for (Count& count : row) {
          count = {count.current, peaks ? count.current : count.peak,
                   peaks ? count.allocated : 0, peaks ? count.freed : 0};
        }
      }
    }
  }

  std::mt19937 random_;
  Tally tally_;
  Counts model_;
  std::vector<size_t> live_;
  std::vector<size_t> waiting_;
};

TEST(TallyTest, ThreadsThatTakeTurnsGetExactFigures) {
  constexpr int kThreads = 3;
  Program program;
  std::barrier next_turn(kThreads);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      if (thread != 0) ThreadState::Current();  // The first has no counter.
      for (int turn = 0; turn < 300; ++turn) {
        if (turn % kThreads == thread) {
          for (int step = 0; step < 50; ++step) program.Step();
          EXPECT_TRUE(program.Agrees()) << "after turn " << turn;
        }
        next_turn.arrive_and_wait();
      }
    });
  }
}

TEST(TallyTest, ThreadsThatOverlapLoseNoBlockAndInventNoPeak) {
  constexpr int kThreads = 4;
  constexpr int kRounds = 20'000;
  Tally tally;
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&] {
      ThreadState::Current();
      for (int round = 0; round < kRounds; ++round) {
        tally.Allocate(1000);
        if (round % 1000 == 0) tally.Read();
        tally.Free(1000);
      }
    });
  }
  threads.clear();
  const Count bytes = tally.Read().live[kBytes][kSmall];
  EXPECT_EQ(bytes.current, 0);
  EXPECT_EQ(bytes.allocated, 1024 * kThreads * kRounds);
  EXPECT_GE(bytes.peak, 1024);
  EXPECT_LE(bytes.peak, 1024 * kThreads);
}

}  // namespace
}  // namespace bfc::glue
