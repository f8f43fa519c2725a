// Private pools, captures and the watcher of memory.
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "allocator/error.h"
#include "allocator/state/verdict.h"
#include "gtest/gtest.h"
#include "tests/allocator/strict_device.h"
#include "tests/allocator/support.h"

namespace bfc::test {
namespace {

constexpr Stream kStream{16};

class PoolTest : public testing::Test {
 protected:
  ~PoolTest() override { EXPECT_EQ(Audit(*allocator_), ""); }

  Request Private(size_t bytes) const {
    return {.bytes = bytes, .stream = kStream, .pool = pool_};
  }
  static Request Common(size_t bytes) {
    return {.bytes = bytes, .stream = kStream};
  }

  StrictDevice device_;
  std::unique_ptr<Allocator> allocator_ =
      MustCreate("limit=32K", device_.AsHooks());
  const Pool pool_ = allocator_->CreatePool().value();
};

TEST_F(PoolTest, FreedAddressesStayMappedAndPrivateUntilItIsReleased) {
  void* captured = MustAllocate(*allocator_, Private(KiB(24)));
  MustFree(*allocator_, captured);
  EXPECT_EQ(allocator_->Trim(), 0);
  EXPECT_FALSE(allocator_->SetLimit(KiB(16)).ok());
  EXPECT_FALSE(allocator_->Allocate(Common(KiB(16))).ok());
  EXPECT_EQ(CauseOf(allocator_->Snapshot().stated), Cause::kGraphPools);
  EXPECT_TRUE(device_.Holds(Address(captured), KiB(24)));
  EXPECT_EQ(MustAllocate(*allocator_, Private(KiB(8))), captured);

  // A launch of the graph, which may be on any stream.
  const uint64_t launch = device_.Enqueue(Stream{32});
  ASSERT_TRUE(allocator_->ReleasePool(pool_).ok());
  EXPECT_TRUE(allocator_->Allocate(Common(KiB(24))).ok());
  EXPECT_TRUE(device_.Finished(Stream{32}, launch));
  MustFree(*allocator_, captured);
  EXPECT_EQ(allocator_->Trim(), KiB(8));
}

TEST_F(PoolTest, OnlyALivePoolCanBeNamed) {
  MustAllocate(*allocator_, Private(1));
  ASSERT_TRUE(allocator_->ReleasePool(pool_).ok());
  EXPECT_EQ(ErrorOf(allocator_->Allocate(Private(1)).status()),
            Error::kInvalidArgument);
  EXPECT_EQ(ErrorOf(allocator_->ReleasePool(pool_)), Error::kInvalidArgument);
  EXPECT_FALSE(MustCreate("growth=fixed,limit=1M")->CreatePool().ok());
}

TEST(ReleasedPoolTest, LeavesNoShardBehind) {
  const auto allocator = MustCreate("");
  for (int turn = 0; turn < 1000; ++turn) {
    const Pool pool = allocator->CreatePool().value();
    MustFree(*allocator,
             MustAllocate(*allocator, {.bytes = MiB(1), .pool = pool}));
    ASSERT_TRUE(allocator->ReleasePool(pool).ok());
  }
  EXPECT_LT(allocator->stats().metadata_bytes, KiB(256));
}

TEST_F(PoolTest, ABufferCanBeHadAgainAtItsAddress) {
  void* low = MustAllocate(*allocator_, Private(KiB(4)));
  void* high = MustAllocate(*allocator_, Private(KiB(4)));
  MustFree(*allocator_, low);
  EXPECT_FALSE(allocator_->AllocateAt(low, Private(KiB(5))).ok());
  EXPECT_FALSE(allocator_->AllocateAt(high, Private(1)).ok());
  MustFree(*allocator_, high);
  ASSERT_TRUE(allocator_->AllocateAt(high, Private(KiB(3))).ok());
  EXPECT_EQ(allocator_->Find(high)->requested_bytes, KiB(3));
}

TEST_F(PoolTest, DuringACaptureTheDeviceIsLeftAlone) {
  MustFree(*allocator_, MustAllocate(*allocator_, Common(KiB(24))));
  allocator_->BeginCapture();
  void* shared = MustAllocate(*allocator_, Private(KiB(4)));
  EXPECT_TRUE(allocator_->DeallocateOnStream(shared, Stream{0}).ok());
  Request refused = Private(KiB(16));
  refused.alignment = 512;
  const std::string why(allocator_->Allocate(refused).status().message());
  EXPECT_NE(why.find("during a graph's capture"), std::string::npos) << why;
  EXPECT_EQ(allocator_->Trim(), 0);
  EXPECT_EQ(device_.stream_calls, 0);
  allocator_->EndCapture();
  EXPECT_TRUE(allocator_->Allocate(Private(KiB(16))).ok());
}

TEST_F(PoolTest, AWatcherKnowsWhatEachPoolHoldsAndWhatHasSettled) {
  void* shared = MustAllocate(*allocator_, Common(KiB(32)));
  std::map<Pool, uint64_t> held;
  std::vector<uintptr_t> settled;
  allocator_->WatchMemory(
      [&](uintptr_t address, size_t bytes, MemoryChange change, Pool pool) {
        if (change == MemoryChange::kSettled) return settled.push_back(address);
        held[pool] += change == MemoryChange::kHeld ? bytes : -bytes;
      });
  ASSERT_TRUE(allocator_->DeallocateOnStream(shared, Stream{32}).ok());
  MustAllocate(*allocator_, Private(KiB(8)));
  EXPECT_EQ(settled, std::vector{Address(shared)});
  EXPECT_EQ(held[Pool::kCommon], KiB(24));
  EXPECT_EQ(held[pool_], KiB(8));
  allocator_->WatchMemory(nullptr);
}

}  // namespace
}  // namespace bfc::test
