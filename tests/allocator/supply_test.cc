// Growth on a device that charges for each block, and that others need too.
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "allocator/state/verdict.h"
#include "gtest/gtest.h"
#include "tests/allocator/strict_device.h"
#include "tests/allocator/support.h"

namespace bfc::test {
namespace {

constexpr Stream kStream{16};

class SharedCardTest : public testing::Test {
 protected:
  SharedCardTest() {
    device_.capacity = GiB(16);
    device_.tells_available = true;
    device_.largest_block = kGpuBlockBytes;
    allocator_ = MustCreate("limit=16G", device_.AsHooks());
  }
  ~SharedCardTest() override {
    EXPECT_EQ(Audit(*allocator_), "");
    allocator_.reset();
    EXPECT_EQ(device_.faults, std::vector<std::string>());
  }

  void* Tensor(uint64_t bytes) {
    return MustAllocate(*allocator_, {.bytes = bytes, .stream = kStream});
  }

  StrictDevice device_;
  std::unique_ptr<Allocator> allocator_;
};

TEST_F(SharedCardTest, RequestsShareLargeBlocksWhileThereIsPlenty) {
  for (int count = 0; count < 1000; ++count) Tensor(MiB(4));
  EXPECT_EQ(device_.blocks_made, 200);
}

TEST_F(SharedCardTest, ANamedPageSizeIsTheSizeOfEachBlock) {
  allocator_ = MustCreate("limit=16G,page_size=2M", device_.AsHooks());
  Tensor(MiB(22));
  EXPECT_EQ(device_.blocks_made, 11);
}

TEST_F(SharedCardTest,
       IdlePagesServeBeforeTheLastOfTheCardWhichTensorsCanStillHave) {
  std::vector<void*> dropped;
  std::vector<void*> kept;
  for (int pair = 0; pair < 12; ++pair) {
    dropped.push_back(Tensor(GiB(1)));
    kept.push_back(Tensor(MiB(16)));
  }
  for (void* pointer : dropped) MustFree(*allocator_, pointer);
  kept.push_back(Tensor(GiB(6)));
  EXPECT_LE(device_.held_bytes, GiB(16) - MiB(340));
  for (void* pointer : kept) MustFree(*allocator_, pointer);
  Tensor(GiB(16));
}

TEST_F(SharedCardTest, NearTheLimitARequestGoesWhereThePagesAre) {
  void* small_hole = Tensor(GiB(3));
  Tensor(GiB(1));
  void* large_hole = Tensor(GiB(5));
  Tensor(GiB(6));
  MustFree(*allocator_, small_hole);
  MustFree(*allocator_, Tensor(GiB(3) + MiB(500)));  // Takes that hole's pages.
  MustFree(*allocator_, large_hole);
  const uint64_t moved = allocator_->stats().pages_moved;
  EXPECT_GT(moved, 1000);
  EXPECT_EQ(Tensor(GiB(3)), large_hole);
  EXPECT_EQ(allocator_->stats().pages_moved, moved);
}

TEST_F(SharedCardTest, NothingIsMadeForARequestThatWillFail) {
  Tensor(MiB(1));
  device_.capacity -= MiB(512);
  const int blocks = device_.blocks_made;
  EXPECT_FALSE(
      allocator_->Allocate({.bytes = GiB(16) - MiB(256), .stream = kStream})
          .ok());
  EXPECT_EQ(device_.blocks_made, blocks);
  EXPECT_EQ(Judge(allocator_->Snapshot().stated), Verdict::kGrowthRefused);
}

}  // namespace

}  // namespace bfc::test
