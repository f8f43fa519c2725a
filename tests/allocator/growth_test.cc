#include <cstdint>
#include <vector>

#include "allocator/error.h"
#include "allocator/state/verdict.h"
#include "gtest/gtest.h"
#include "tests/allocator/strict_device.h"
#include "tests/allocator/support.h"

namespace bfc::test {
namespace {

std::vector<uint64_t> RegionSizes(const Allocator& allocator) {
  std::vector<uint64_t> sizes;
  for (const Region& region : allocator.Snapshot().regions) {
    sizes.push_back(region.size);
  }
  return sizes;
}

Verdict VerdictOf(const Allocator& allocator) {
  return Judge(FiguresOf(allocator.Snapshot()));
}

TEST(RegionsTest, GrowAsTensorFlowsDo) {
  const auto allocator = MustCreate("policy=tensorflow");
  MustAllocate(*allocator, 1000);
  const auto unsplit = allocator->Find(MustAllocate(*allocator, 1200000));
  EXPECT_EQ(unsplit->allocated_bytes, 2096128);
  EXPECT_EQ(unsplit->offset, 1024);
  for (const uint64_t bytes : {MiB(3), MiB(20), MiB(30)}) {
    MustAllocate(*allocator, bytes);
  }
  EXPECT_EQ(RegionSizes(*allocator),
            (std::vector{MiB(2), MiB(4), MiB(32), MiB(32)}));
}

TEST(RegionsTest, BackOffByATenthUntilTheDeviceAgrees) {
  StrictDevice device;
  device.capacity = MiB(7);
  const auto allocator = MustCreate("policy=tensorflow", device.AsHooks());
  MustAllocate(*allocator, MiB(5));  // Asks for 8 MiB, then 7.2, then 6.48.
  EXPECT_EQ(device.held_bytes, 6795008);
}

TEST(RegionsTest, BackOffEndsForASmallRequest) {
  StrictDevice device;
  device.capacity = 0;
  const auto allocator = MustCreate("policy=tensorflow", device.AsHooks());
  EXPECT_EQ(ErrorOf(allocator->Allocate(256).status()), Error::kOutOfMemory);
  EXPECT_EQ(VerdictOf(*allocator), Verdict::kGrowthRefused);
}

TEST(RegionsTest, OnlyCompactReleasesThemUnderPressure) {
  for (const bool compact : {true, false}) {
    const auto allocator = MustCreate(compact ? "growth=regions,limit=8M"
                                              : "policy=tensorflow,limit=8M");
    MustFree(*allocator, MustAllocate(*allocator, MiB(3)));
    EXPECT_EQ(allocator->Allocate(MiB(6)).ok(), compact);
  }
}

TEST(RegionsTest, DoNotDoubleWithEachTrim) {
  const auto allocator = MustCreate("growth=regions,keep_free=0");
  for (int turn = 0; turn < 20; ++turn) {
    MustFree(*allocator, MustAllocate(*allocator, KiB(1)));
  }
  EXPECT_EQ(allocator->stats().pool_bytes, 0);
  EXPECT_EQ(allocator->stats().peak_pool_bytes, MiB(2));
}

// Four live pages, with a free page after each.
class CombTest : public testing::Test {
 protected:
  CombTest() {
    std::vector<void*> pages(8);
    for (void*& page : pages) page = MustAllocate(*allocator_, KiB(4));
    for (int i = 1; i < 8; i += 2) MustFree(*allocator_, pages[i]);
  }

  StrictDevice device_;
  std::unique_ptr<Allocator> allocator_ =
      MustCreate("limit=32K", device_.AsHooks());
};

TEST_F(CombTest, ScatteredPagesMoveToServeOneRequest) {
  MustAllocate(*allocator_, KiB(16));
  const Stats stats = allocator_->stats();
  EXPECT_EQ(stats.pages_moved, 3);  // The last free page is already in place.
  EXPECT_EQ(stats.pages_committed, 8);
  EXPECT_EQ(stats.pool_bytes, KiB(32));
}

TEST_F(CombTest, PagesAlsoMoveWhenTheDeviceIsFull) {
  device_.capacity = KiB(36);
  ASSERT_TRUE(allocator_->SetLimit(MiB(1)).ok());
  EXPECT_FALSE(allocator_->Allocate(KiB(24)).ok());
  EXPECT_EQ(VerdictOf(*allocator_), Verdict::kGrowthRefused);
  EXPECT_EQ(device_.held_bytes, KiB(32));
  EXPECT_TRUE(allocator_->Allocate(KiB(20)).ok());
}

TEST_F(CombTest, TrimStopsAtItsTargetAndLeavesGapsInTheState) {
  EXPECT_EQ(allocator_->Trim(KiB(25)), KiB(8));
  EXPECT_EQ(allocator_->Trim(), KiB(8));
  const State state = allocator_->Snapshot();
  ASSERT_EQ(state.chunks.size(), 4);
  EXPECT_EQ(state.chunks[1].address - state.chunks[0].end(), KiB(4));
  EXPECT_EQ(allocator_->stats().pages_released, 4);
}

TEST_F(CombTest, TheLimitFallsOnlyAsFarAsTheLiveBuffers) {
  EXPECT_EQ(ErrorOf(allocator_->SetLimit(KiB(12))), Error::kOutOfMemory);
  EXPECT_EQ(allocator_->stats().pool_bytes, KiB(32));
  EXPECT_TRUE(allocator_->SetLimit(KiB(16)).ok());
  EXPECT_FALSE(allocator_->Allocate(1).ok());
  // Far beyond the range that was reserved for the first limit.
  ASSERT_TRUE(allocator_->SetLimit(MiB(200)).ok());
  EXPECT_TRUE(allocator_->Allocate(MiB(100)).ok());
  EXPECT_EQ(Audit(*allocator_), "");
}

TEST(PagedTest, ARefusedLimitTrimsNothing) {
  const auto allocator = MustCreate("");
  MustAllocate(*allocator, 1);
  MustFree(*allocator, MustAllocate(*allocator, MiB(500)));
  EXPECT_FALSE(allocator->SetLimit(MiB(1)).ok());
  EXPECT_EQ(allocator->stats().pool_bytes, MiB(502));
}

TEST(PagedTest, UsesTheHeldEndOfAHoleRatherThanFail) {
  const auto allocator = MustCreate("limit=8K");
  void* low = MustAllocate(*allocator, KiB(7));
  MustAllocate(*allocator, KiB(1));
  MustFree(*allocator, low);
  ASSERT_TRUE(allocator->SetLimit(KiB(4)).ok());
  EXPECT_EQ(allocator->Find(MustAllocate(*allocator, KiB(3)))->offset, KiB(4));
}

TEST(PagedTest, KeepsNoMoreFreeMemoryThanAsked) {
  const auto allocator = MustCreate("keep_free=8M");
  MustFree(*allocator, MustAllocate(*allocator, MiB(100)));
  EXPECT_EQ(allocator->stats().pool_bytes, MiB(8));
}

TEST(PagedTest, ARepeatedStepLeavesTheBackingAlone) {
  StrictDevice device;
  const auto allocator = MustCreate("", device.AsHooks());
  const auto step = [&] {
    void* first = MustAllocate(*allocator, MiB(5));
    void* second = MustAllocate(*allocator, MiB(9));
    MustFree(*allocator, first);
    MustFree(*allocator, second);
  };
  step();
  const int calls = device.calls;
  step();
  EXPECT_EQ(device.calls, calls);
}

TEST(PagedTest, LeavesScarceAddressesToTheProgram) {
  StrictDevice device;
  device.address_space = GiB(1);
  const auto allocator = MustCreate("limit=64G", device.AsHooks());
  MustAllocate(*allocator, MiB(1));
  EXPECT_EQ(device.reserved_bytes, MiB(512));
  EXPECT_FALSE(allocator->Allocate(GiB(2)).ok());
  EXPECT_EQ(VerdictOf(*allocator), Verdict::kGrowthRefused);
}

TEST(PagedTest, TradesAnEmptyRangeForALargerOne) {
  StrictDevice device;
  device.address_space = GiB(1);
  const auto allocator = MustCreate("limit=64G", device.AsHooks());
  MustFree(*allocator, MustAllocate(*allocator, MiB(1)));
  MustAllocate(*allocator, MiB(800));
  EXPECT_EQ(device.held_bytes, MiB(800));
  EXPECT_EQ(Audit(*allocator), "");
}

TEST(PagedTest, SmallSurvivorsOfAnySizeShareTheirPages) {
  for (const uint64_t bytes :
       {uint64_t{256}, KiB(32), KiB(256), KiB(700), MiB(1)}) {
    const auto allocator = MustCreate("");
    std::vector<void*> temporaries;
    for (int sample = 0; sample < 644; ++sample) {
      temporaries.push_back(
          MustAllocate(*allocator, sample % 2 == 0 ? 1'500'000 : MiB(4)));
      MustAllocate(*allocator, bytes);
    }
    for (void* temporary : temporaries) MustFree(*allocator, temporary);
    allocator->Trim();
    EXPECT_LT(allocator->stats().pool_bytes, 644 * bytes + MiB(2)) << bytes;
  }
}

TEST(PagedTest, ASmallRequestUsesALargeOnesPageRatherThanFail) {
  const auto allocator = MustCreate("limit=64M");
  MustAllocate(*allocator, MiB(63));
  EXPECT_TRUE(allocator->Allocate(MiB(1)).ok());
}

TEST(PagedTest, TheCacheDoesNotHoldBackWhatKeepFreeWouldGiveUp) {
  const auto allocator = MustCreate("keep_free=64M");
  std::vector<void*> buffers(5000);
  for (void*& buffer : buffers) buffer = MustAllocate(*allocator, KiB(64));
  for (size_t i = 0; i < buffers.size(); ++i)
    MustFree(*allocator, buffers[i * 37 % buffers.size()]);
  EXPECT_LE(allocator->stats().pool_bytes, MiB(64));
}

TEST(CacheTest, ACachedChunkIsFreeToAllWhoLook) {
  const auto allocator = MustCreate("growth=fixed,limit=12K");
  void* low = MustAllocate(*allocator, KiB(4));
  void* middle = MustAllocate(*allocator, KiB(4));
  MustAllocate(*allocator, KiB(4));
  MustFree(*allocator, low);
  MustFree(*allocator, middle);
  EXPECT_EQ(allocator->stats().largest_free_bytes, KiB(8));
  EXPECT_EQ(allocator->Snapshot().chunks.size(), 2);
  EXPECT_EQ(ErrorOf(allocator->Deallocate(middle)), Error::kDoubleFree);
  // Looking has not emptied the cache: best fit would take the lower.
  EXPECT_EQ(MustAllocate(*allocator, KiB(4)), middle);
  MustFree(*allocator, middle);
  EXPECT_EQ(MustAllocate(*allocator, KiB(8)), low);
}

TEST(AlignmentTest, PaddingNeverFailsARequest) {
  const auto allocator = MustCreate("growth=fixed,limit=5K");
  EXPECT_EQ(
      allocator->Find(MustAllocate(*allocator, 1, KiB(4)))->allocated_bytes,
      KiB(4));
  EXPECT_EQ(
      allocator->Find(MustAllocate(*allocator, 1, KiB(4)))->allocated_bytes,
      256);
}

TEST(MetadataTest, ShrinksWithATrim) {
  const auto allocator = MustCreate("");
  std::vector<void*> buffers(100'000);
  for (void*& buffer : buffers) buffer = MustAllocate(*allocator, 64);
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (i % 1000 != 0) MustFree(*allocator, buffers[i]);
  }
  EXPECT_GT(allocator->stats().metadata_bytes, MiB(6));
  allocator->Trim();
  EXPECT_LT(allocator->stats().metadata_bytes, KiB(100));
  EXPECT_EQ(Audit(*allocator), "");
  EXPECT_EQ(MustAllocate(*allocator, 999 * 256), buffers[1]);
}

TEST(MetadataTest, FollowsChunksAndNotBytes) {
  for (const std::string growth : {"fixed", "regions", "paged"}) {
    const auto allocator = MustCreate("limit=80G,growth=" + growth);
    MustAllocate(*allocator, GiB(60));
    EXPECT_LT(allocator->stats().metadata_bytes, KiB(100));
  }
}

}  // namespace
}  // namespace bfc::test
