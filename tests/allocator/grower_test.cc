// The growers and their queue of holes, with no engine around them.
#include "allocator/growth/grower.h"

#include <cstdint>
#include <memory>
#include <vector>

#include "allocator/core/arena.h"
#include "allocator/growth/hole_queue.h"
#include "allocator/growth/supply.h"
#include "gtest/gtest.h"
#include "tests/allocator/strict_device.h"

namespace bfc::internal {
namespace {

constexpr Bytes kPage{4096};
constexpr Bytes kMiB{1 << 20};

class GrowerTest : public testing::Test {
 protected:
  void Start(Growth growth, Bytes limit) {
    const bool paged = growth == Growth::kPaged;
    supply_ = std::make_unique<Supply>(device_.AsHooks().backing, limit,
                                       paged ? kPage : kGranule);
    grower_ = (paged ? NewPageGrower : NewRegionGrower)(arena_, *supply_,
                                                        {.growth = growth});
  }
  ~GrowerTest() override {
    grower_.reset();
    EXPECT_EQ(device_.held_bytes + device_.reserved_bytes, 0);
    EXPECT_TRUE(device_.faults.empty());
  }

  ChunkId Take(Bytes size) {
    Grower* const own = grower_.get();
    arena_.Reserve();
    if (arena_.BestFit(size) == kNoChunk &&
        !own->Extend(size, Zone::kLarge, {&own, 1})) {
      return kNoChunk;
    }
    const ChunkId id = arena_.BestFit(size);
    if (!own->Back(Extent::At(arena_[id].address, size), {&own, 1})) {
      return kNoChunk;
    }
    arena_.Detach(id);
    if (arena_.ShouldSplit(id, size)) arena_.Attach(arena_.Split(id, size));
    arena_.Allocate(id, size, {});
    own->holes.Note(arena_[id].next);
    return id;
  }
  void Give(ChunkId id) {
    grower_->holes.Note(arena_.FreeAndMerge(arena_.LinkTo(arena_[id].address)));
  }
  // Leaves `count` holes of one page between live pages.
  void Comb(size_t count) {
    std::vector<ChunkId> pages(2 * count);
    for (ChunkId& page : pages) page = Take(kPage);
    for (size_t i = 0; i < count; ++i) Give(pages[2 * i]);
  }

  test::StrictDevice device_;
  Arena arena_;
  std::unique_ptr<Supply> supply_;
  std::unique_ptr<Grower> grower_;
};

TEST_F(GrowerTest, PagesAreCommittedOnceAndMoveAtTheLimit) {
  Start(Growth::kPaged, 8 * kPage);
  Comb(4);
  EXPECT_EQ(grower_->SpareBytes(), 4 * kPage);
  EXPECT_EQ(Take(5 * kPage), kNoChunk);
  EXPECT_EQ(supply_->ledger().moved, Pages{0});
  EXPECT_NE(Take(3 * kPage), kNoChunk);
  EXPECT_EQ(supply_->ledger().moved, Pages{3});
  EXPECT_EQ(supply_->ledger().committed, Pages{8});
  EXPECT_EQ(grower_->LargestIdle(), kPage);
}

TEST_F(GrowerTest, MemoryThatTheDeviceMayBeUsingIsNotSpare) {
  Start(Growth::kPaged, 8 * kPage);
  Comb(4);
  grower_->safe_below = arena_.usage().actions - 1;
  EXPECT_EQ(grower_->Trim(kMaxBytes), 2 * kPage);
}

TEST_F(GrowerTest, HolesWithNothingToSpareAreSearchedOnce) {
  Start(Growth::kPaged, 2000 * kPage);
  Comb(1000);
  ASSERT_NE(Take(998 * kPage), kNoChunk);
  ASSERT_NE(Take(2 * kPage), kNoChunk);
  int visits = 0;
  grower_->holes.Search(kPage, [&](ChunkId) {
    ++visits;
    return HoleQueue::Reply::kKeep;
  });
  EXPECT_LE(visits, 3);
}

TEST_F(GrowerTest, RegionsDoubleAndOnlyWholeOnesAreSpare) {
  Start(Growth::kRegions, 16 * kMiB);
  const ChunkId first = Take(kMiB);
  Take(3 * kMiB);
  EXPECT_EQ(grower_->held_bytes(), 6 * kMiB);
  EXPECT_EQ(grower_->SpareBytes(), kNoBytes);
  Give(first);
  EXPECT_NE(Take(12 * kMiB), kNoChunk);
  EXPECT_EQ(arena_.regions().size(), 2);
}

}  // namespace
}  // namespace bfc::internal
