#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <latch>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "allocator/allocation.h"
#include "allocator/error.h"
#include "gtest/gtest.h"
#include "tests/allocator/support.h"

namespace bfc::test {
namespace {

void InThreads(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) threads.emplace_back(body, index);
}

// Returns once the threads that call it have been given a second shard.
void ContendUntilSharded(Allocator& allocator) {
  while (allocator.stats().shards < 2) {
    for (int turn = 0; turn < 2000; ++turn) {
      MustFree(allocator, MustAllocate(allocator, 256));
    }
  }
}

class ShardTest : public testing::Test {
 protected:
  void SetUp() override {
    if (std::thread::hardware_concurrency() < 2) {
      GTEST_SKIP() << "threads on one core seldom collide";
    }
  }

  // Runs the steps in order, alternating between two threads in two shards.
  static void Alternate(Allocator& allocator,
                        const std::vector<std::function<void()>>& steps) {
    std::latch sharded(2);
    std::atomic<size_t> next = 0;
    InThreads(2, [&](int index) {
      ContendUntilSharded(allocator);
      sharded.arrive_and_wait();
      for (size_t step = 0; step < steps.size(); ++step) {
        for (size_t seen; (seen = next) < step;) next.wait(seen);
        if (step % 2 != static_cast<size_t>(index)) continue;
        steps[step]();
        ++next;
        next.notify_all();
      }
    });
  }
};

TEST_F(ShardTest, AShardTakesAnothersFreeMemoryRatherThanFail) {
  for (const std::string growth : {"paged", "regions"}) {
    const auto allocator = MustCreate("limit=16M,growth=" + growth);
    const auto take_all = [&] {
      MustFree(*allocator, MustAllocate(*allocator, MiB(16)));
    };
    Alternate(*allocator, {take_all, take_all});
    EXPECT_EQ(allocator->stats().failed_allocations, 0);
    EXPECT_EQ(Audit(*allocator), "");
  }
}

TEST_F(ShardTest, AShardUsesAnothersHoleRatherThanFail) {
  const auto allocator = MustCreate("limit=16M");
  Alternate(*allocator, {[&] { MustAllocate(*allocator, MiB(16) - 256); },
                         [&] { MustAllocate(*allocator, 256); }});
  EXPECT_EQ(allocator->stats().bytes_in_use, MiB(16));
}

TEST_F(ShardTest, PeaksAreOfTheWholeAndNotSumsOfPeaks) {
  const auto allocator = MustCreate("");
  const auto spike = [&](uint64_t bytes) {
    return
        [&, bytes] { MustFree(*allocator, MustAllocate(*allocator, bytes)); };
  };
  Alternate(*allocator,
            {spike(MiB(8)), spike(MiB(8)),
             [&] { MustAllocate(*allocator, MiB(3)); }, spike(MiB(6) - 1)});
  EXPECT_EQ(allocator->stats().peak_bytes_in_use, MiB(9));
  EXPECT_EQ(allocator->stats().peak_requested_bytes, MiB(9) - 1);
}

TEST_F(ShardTest, MisuseIsCaughtFromAnyShard) {
  const auto allocator = MustCreate("");
  void* pointer = nullptr;
  Alternate(*allocator, {[&] { pointer = MustAllocate(*allocator, 1); },
                         [&] { MustFree(*allocator, pointer); }, [] {},
                         [&] {
                           EXPECT_EQ(ErrorOf(allocator->Deallocate(pointer)),
                                     Error::kDoubleFree);
                         }});
}

TEST_F(ShardTest, ThreadsThatHaveEndedStrandNothing) {
  const auto allocator = MustCreate("");
  MustAllocate(*allocator, 1);  // Keeps this thread from inheriting a shard.
  const auto spike = [&] {
    MustFree(*allocator, MustAllocate(*allocator, MiB(100)));
  };
  Alternate(*allocator, {spike, spike});
  MustAllocate(*allocator, MiB(300));
  EXPECT_EQ(allocator->stats().pool_bytes, MiB(302));
}

TEST_F(ShardTest, AnIdleShardsMemoryServesBeforeThePoolGrows) {
  const auto allocator = MustCreate("");
  const auto step = [&] {
    std::vector<void*> buffers(50);
    for (void*& buffer : buffers) buffer = MustAllocate(*allocator, MiB(4));
    for (void* buffer : buffers) MustFree(*allocator, buffer);
  };
  Alternate(*allocator, {step, step, step, step});
  EXPECT_LE(allocator->stats().peak_pool_bytes, MiB(208));
}

TEST(ThreadTest, FreesFromAnotherThreadAreCountedAndCheckedAtOnce) {
  const auto allocator = MustCreate("");
  std::vector<char*> buffers(1000);
  for (char*& buffer : buffers) {
    buffer = static_cast<char*>(MustAllocate(*allocator, 1000));
  }
  InThreads(1, [&](int) {
    for (size_t i = 0; i < buffers.size(); ++i) {
      MustFree(*allocator, buffers[i]);
      if (i % 100 != 50) continue;
      EXPECT_EQ(ErrorOf(allocator->Deallocate(buffers[i])), Error::kDoubleFree);
      EXPECT_EQ(ErrorOf(allocator->Deallocate(buffers[i + 1] + 256)),
                Error::kInteriorPointer);
      EXPECT_EQ(allocator->stats().frees, i + 1);
    }
  });
  EXPECT_EQ(ErrorOf(allocator->Deallocate(buffers.back())), Error::kDoubleFree);
  MustAllocate(*allocator, 1000);
  EXPECT_EQ(allocator->stats().peak_requested_bytes, 1000 * 1000);
  EXPECT_EQ(Audit(*allocator), "");
}

TEST(ThreadTest, OfTwoFreesAtOnceExactlyOneSucceeds) {
  const auto allocator = MustCreate("");
  std::vector<void*> buffers(20000);
  std::latch allocated(2);
  std::atomic<size_t> freed = 0;
  InThreads(2, [&](int index) {
    if (index == 0) {
      for (void*& buffer : buffers) buffer = MustAllocate(*allocator, 256);
    }
    allocated.arrive_and_wait();
    // Each starts from about where the other has got to.
    for (size_t next; (next = freed) < buffers.size();) {
      freed += allocator->Deallocate(buffers[next]).ok();
    }
  });
  EXPECT_EQ(freed, buffers.size());
  EXPECT_EQ(allocator->stats().frees, buffers.size());
  EXPECT_EQ(Audit(*allocator), "");
}

TEST(ThreadTest, OneAllocatingThreadStaysInOneShard) {
  const auto allocator = MustCreate("");
  std::atomic<bool> done = false;
  std::jthread monitor([&] {
    while (!done) allocator->stats();
  });
  for (int turn = 0; turn < 20000; ++turn) {
    MustFree(*allocator, MustAllocate(*allocator, 256));
  }
  done = true;
  EXPECT_EQ(allocator->stats().shards, 1);
}

// Counts live bytes in the order that it is told of them.
class PeakObserver : public Observer {
 public:
  void OnAlreadyLive(const Allocation& allocation) override {
    OnAllocate(allocation, 0);
  }
  void OnAllocate(const Allocation& allocation, size_t) override {
    peak = std::max(peak, live += allocation.requested_bytes);
  }
  void OnFree(const Allocation& allocation) override {
    live -= allocation.requested_bytes;
  }

  uint64_t live = 0;
  uint64_t peak = 0;
};

TEST(ThreadTest, AnObserverHearsOneTrueOrder) {
  const auto allocator = MustCreate("");
  MustAllocate(*allocator, 77);
  PeakObserver observer;
  allocator->AddObserver(&observer);
  InThreads(3, [&](int index) {
    std::mt19937 random(index);
    for (int turn = 0; turn < 2000; ++turn) {
      MustFree(*allocator, MustAllocate(*allocator, 1 + random() % MiB(1)));
    }
  });
  allocator->RemoveObserver(&observer);
  EXPECT_EQ(observer.peak, allocator->stats().peak_requested_bytes);
  MustAllocate(*allocator, 1);
  EXPECT_EQ(observer.live, 77);
}

TEST(ThreadTest, AChildOfForkCanAllocateWhateverOthersWereDoing) {
  const auto allocator = MustCreate("");
  std::latch running(1);
  std::jthread busy([&](const std::stop_token& stop) {
    // The first allocation takes locks of libc, which a sanitizer may not
    // guard.
    MustAllocate(*allocator, 256);
    MustFree(*allocator, MustAllocate(*allocator, 256));
    running.count_down();
    while (!stop.stop_requested()) {
      MustFree(*allocator, MustAllocate(*allocator, 256));
    }
  });
  running.wait();
  for (int turn = 0; turn < 20; ++turn) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(allocator->Deallocate(allocator->Allocate(256).value()).ok() ? 0
                                                                         : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

class StressTest : public testing::TestWithParam<std::string> {};

// Threads swap buffers through shared slots, so most frees are of another's.
// Each buffer holds its own address, to show any that is handed out twice.
TEST_P(StressTest, StaysWithinTheLimitAndEndsEmpty) {
  const auto allocator = MustCreate("limit=8M," + GetParam());
  const bool touch = allocator->host_accessible();
  std::array<std::atomic<void*>, 128> slots = {};
  const auto replace = [&](std::atomic<void*>& slot, void* pointer) {
    if (touch && pointer != nullptr) *static_cast<void**>(pointer) = pointer;
    void* old = slot.exchange(pointer);
    if (touch && old != nullptr) {
      EXPECT_EQ(*static_cast<void**>(old), old);
    }
    MustFree(*allocator, old);
  };

  InThreads(6, [&](int index) {
    std::mt19937 random(index);
    for (int turn = 0; turn < 3000; ++turn) {
      const uint32_t roll = random() % 300;
      if (roll == 0) {
        allocator->Trim(random() % MiB(8));
      } else if (roll == 1) {
        allocator->SetLimit(MiB(4) + random() % MiB(4)).IgnoreError();
      } else if (roll == 2) {
        ASSERT_EQ(Audit(allocator->Snapshot()), "");
      } else if (roll == 3) {
        // Long enough alone to become the lock's owner, and then be evicted.
        for (int i = 0; i < 1000; ++i) {
          MustFree(*allocator, allocator->Allocate(256).value_or(nullptr));
        }
      } else {
        replace(slots[random() % slots.size()],
                allocator->Allocate(8 + random() % KiB(100)).value_or(nullptr));
      }
    }
  });

  for (auto& slot : slots) replace(slot, nullptr);
  allocator->Trim();
  const Stats stats = allocator->stats();
  EXPECT_EQ(stats.pool_bytes, 0);
  EXPECT_EQ(stats.allocations, stats.frees);
  EXPECT_LE(stats.peak_pool_bytes, MiB(8));
}

INSTANTIATE_TEST_SUITE_P(
    , StressTest,
    testing::Values("growth=paged", "growth=regions", "growth=fixed",
                    "shards=2,keep_free=1M", "backing=host"),
    [](const auto& info) { return std::to_string(info.index); });

}  // namespace
}  // namespace bfc::test
