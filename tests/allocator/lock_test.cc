#include <linux/membarrier.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <thread>
#include <vector>

#include "allocator/platform/barrier.h"
#include "allocator/platform/system.h"
#include "allocator/threads/biased_lock.h"
#include "allocator/threads/thread_state.h"
#include "gtest/gtest.h"

namespace bfc::internal {
namespace {

class LockTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!CanFenceAllCores()) GTEST_SKIP() << "the kernel has no membarrier";
    const BiasedLocker locker(lock_, self_, BiasedLocker::kBriefly);
    lock_.AllowOwner(true);
  }

  bool IsMine() {
    ThreadState& self = ThreadState::Current();
    if (!lock_.TryEnter(self)) return false;
    lock_.Leave(self);
    return true;
  }
  void LockTimes(uint32_t times) {
    while (times-- > 0)
      const BiasedLocker locker(lock_, ThreadState::Current());
  }

  ThreadState& self_ = ThreadState::Current();
  BiasedLock lock_;
};

TEST_F(LockTest, TheFirstUserOwnsItAndAfterAShortTurnTheNextEarnsIt) {
  EXPECT_FALSE(IsMine());
  LockTimes(1);
  EXPECT_TRUE(IsMine());
  std::jthread([&] {
    LockTimes(1);
    EXPECT_TRUE(IsMine());
  }).join();
  LockTimes(BiasedLock::kStreakToOwn - 1);
  EXPECT_FALSE(IsMine());
  LockTimes(1);
  EXPECT_TRUE(IsMine());
}

class CountedBarriers final : public System {
 public:
  int Barrier(int command) override {
    ++count;
    return System::Barrier(command);
  }
  int count = 0;
};

TEST_F(LockTest, ThreadsThatTakeTurnsNeedOneBarrierInAll) {
  CountedBarriers system;
  System::Replace(&system);
  const auto turn = [&] {
    LockTimes(1);
    for (int entry = 0; entry < 1000; ++entry) ASSERT_TRUE(IsMine());
  };
  for (int step = 0; step < 20; ++step) {
    turn();
    std::jthread(turn).join();
  }
  System::Replace(nullptr);
  EXPECT_EQ(system.count, 1);
}

TEST_F(LockTest, OwnersUsersAndVisitorsExcludeEachOther) {
  constexpr int kTurns = 30000;
  int count = 0;
  const auto work = [&](int index) {
    ThreadState& self = ThreadState::Current();
    for (int turn = 0; turn < kTurns; ++turn) {
      if (index == 0 && turn % 500 == 0) {
        const BiasedLocker locker(lock_, self, BiasedLocker::kBriefly);
        ++count;
      } else if (lock_.TryEnter(self)) {
        ++count;
        lock_.Leave(self);
      } else {
        const BiasedLocker locker(lock_, self);
        ++count;
      }
    }
  };
  {
    const std::jthread first(work, 1);
    const std::jthread second(work, 2);
    work(0);
  }
  EXPECT_EQ(count, 3 * kTurns);
}

class NoBarriers final : public System {
 public:
  int Barrier(int /*command*/) override {
    ++refusals;
    return EPERM;
  }
  int refusals = 0;
};

// In a process of its own, which never has a barrier again.
using LockDeathTest = LockTest;
TEST_F(LockDeathTest, OnceTheBarrierIsForbiddenNoOwnerIsTrusted) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto child = [&] {
    NoBarriers system;
    LockTimes(1);
    System::Replace(&system);
    for (int round = 0; round < 3; ++round) {
      std::jthread([&] { LockTimes(1); }).join();
      LockTimes(2 * BiasedLock::kStreakToOwn);
    }
    _exit(system.refusals);
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(1), "");
}

}  // namespace
}  // namespace bfc::internal
