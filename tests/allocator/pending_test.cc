// Chunks that are freed but not yet safe: streams, and the timing counter.
#include <algorithm>
#include <array>

#include "allocator/error.h"
#include "allocator/state/verdict.h"
#include "gtest/gtest.h"
#include "tests/allocator/strict_device.h"
#include "tests/allocator/support.h"

namespace bfc::test {
namespace {

constexpr Stream kCompute{0};
constexpr Stream kCopy{1};

class StreamTest : public testing::Test {
 protected:
  // A page that `stream` has unfinished work on.
  void* BusyPage(Stream stream, size_t pages = 1) {
    void* pointer =
        MustAllocate(*allocator_, {.bytes = pages * KiB(4), .stream = stream});
    device_.Enqueue(stream);
    return pointer;
  }

  StrictDevice device_;
  std::unique_ptr<Allocator> allocator_ =
      MustCreate("limit=32K", device_.AsHooks());
};

TEST_F(StreamTest, TheSameStreamReusesAndMergesAtOnce) {
  void* low = BusyPage(kCompute);
  void* high = BusyPage(kCompute);
  MustFree(*allocator_, low);
  MustFree(*allocator_, high);
  EXPECT_EQ(BusyPage(kCompute, 2), low);
  EXPECT_EQ(device_.waits, 0);
}

TEST_F(StreamTest, OthersReuseOnlyOnceTheWorkHasBeenWaitedFor) {
  void* page = BusyPage(kCompute);
  MustFree(*allocator_, page);
  EXPECT_NE(BusyPage(kCopy), page);
  EXPECT_NE(MustAllocate(*allocator_, KiB(4)), page);
  EXPECT_EQ(
      std::ranges::count_if(allocator_->Snapshot().chunks, &Chunk::pending), 1);
  EXPECT_EQ(allocator_->stats().pending_bytes, KiB(4));
  EXPECT_EQ(ErrorOf(allocator_->Deallocate(page)), Error::kDoubleFree);

  BusyPage(kCopy, 5);
  EXPECT_EQ(device_.waits, 0);
  BusyPage(kCopy);
  EXPECT_TRUE(device_.Finished(kCompute, 1));
}

TEST_F(StreamTest, ARecordedStreamHoldsBackTheBuffersOwn) {
  void* page = BusyPage(kCompute);
  ASSERT_TRUE(allocator_->RecordStream(page, kCopy).ok());
  device_.Enqueue(kCopy);
  MustFree(*allocator_, page);
  ASSERT_TRUE(allocator_->RecordStream(nullptr, kCopy).ok());
  device_.Finish(kCompute);
  EXPECT_NE(BusyPage(kCompute), page);
  device_.Finish(kCopy);
  EXPECT_EQ(BusyPage(kCompute), page);
}

TEST_F(StreamTest, UnderPressureItWaitsRatherThanFail) {
  void* all = BusyPage(kCompute, 8);
  MustFree(*allocator_, all);
  BusyPage(kCopy);
  EXPECT_TRUE(device_.Finished(kCompute, 1));
  EXPECT_EQ(device_.waits, 1);
}

TEST(TimestampTest, ARequestPrefersStampedNeighboursThatHaveTheirPages) {
  const auto allocator = MustCreate("timestamps=true,limit=64M");
  std::array<void*, 4> low = {};
  for (void*& pointer : low) pointer = MustAllocate(*allocator, MiB(8));
  MustAllocate(*allocator, MiB(24));
  MustFree(*allocator, MustAllocate(*allocator, MiB(8)));
  for (void* pointer : low) MustFree(*allocator, pointer);
  EXPECT_EQ(MustAllocate(*allocator, MiB(32)), low[0]);
}

TEST(TimestampTest, ARequestRefusesChunksFreedAfterItsCount) {
  const auto allocator = MustCreate("timestamps=true,growth=fixed,limit=3K");
  void* first = MustAllocate(*allocator, KiB(2));
  void* second = MustAllocate(*allocator, KiB(1));
  MustFree(*allocator, first);
  MustFree(*allocator, second);
  EXPECT_EQ(allocator->timing_count(), 2);

  // The second would fit better, but is too recent.
  const Request request{.bytes = KiB(1), .freed_by_count = 1};
  EXPECT_EQ(MustAllocate(*allocator, request), first);
  MustAllocate(*allocator, request);
  EXPECT_FALSE(allocator->Allocate(request).ok());
  EXPECT_EQ(Judge(allocator->Snapshot().stated), Verdict::kFits);

  allocator->AdvanceSafeFrontier(2);
  EXPECT_FALSE(allocator->Allocate(request).ok());
  allocator->AdvanceSafeFrontier(3);
  EXPECT_EQ(MustAllocate(*allocator, request), second);
}

TEST(TimestampTest, ARequestWithNoCountJoinsStampedNeighbours) {
  const auto allocator = MustCreate("timestamps=true,growth=fixed,limit=3K");
  void* low = MustAllocate(*allocator, KiB(1));
  void* high = MustAllocate(*allocator, KiB(1));
  MustFree(*allocator, low);
  MustFree(*allocator, high);
  EXPECT_EQ(MustAllocate(*allocator, KiB(3)), low);
  EXPECT_EQ(Audit(*allocator), "");
}

}  // namespace
}  // namespace bfc::test
