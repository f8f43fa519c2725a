// Host pages that go back unasked.
#include <cstdint>
#include <memory>

#include "allocator/platform/fork_guard.h"
#include "gtest/gtest.h"
#include "tests/allocator/support.h"

namespace bfc::test {
namespace {

class IdleTest : public testing::Test {
 protected:
  static void Tick(int times = 1) {
    while (times-- > 0) internal::TickAll();
  }
  void Spike(uint64_t bytes) {
    MustFree(*allocator_, MustAllocate(*allocator_, bytes));
  }

  std::unique_ptr<Allocator> allocator_ = MustCreate("backing=host,limit=1G");
};

TEST_F(IdleTest, PagesThatStayIdleGoBackAndThoseInUseDoNot) {
  MustAllocate(*allocator_, MiB(20));
  Spike(MiB(500));
  for (int tick = 0; tick < 3; ++tick) {
    Spike(MiB(100));
    Tick();
  }
  EXPECT_EQ(allocator_->stats().pool_bytes, MiB(120));
  EXPECT_EQ(allocator_->stats().pages_committed, 260);
  Tick();
  EXPECT_EQ(allocator_->stats().pool_bytes, MiB(20));
  EXPECT_EQ(Audit(*allocator_), "");
}

TEST_F(IdleTest, ASlowLoopSoonKeepsItsPages) {
  MustAllocate(*allocator_, MiB(40));
  const auto step = [&] {
    Spike(MiB(200));
    Tick(10);
  };
  step();
  step();
  const uint64_t committed = allocator_->stats().pages_committed;
  for (int count = 0; count < 10; ++count) step();
  EXPECT_EQ(allocator_->stats().pages_committed, committed);
}

TEST_F(IdleTest, KeepFreeHasTheLastWord) {
  allocator_ = MustCreate("backing=host,limit=1G,keep_free=1G");
  Spike(MiB(500));
  Tick(3);
  EXPECT_EQ(allocator_->stats().pool_bytes, MiB(500));
}

}  // namespace

}  // namespace bfc::test
