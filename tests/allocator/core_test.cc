// The set of extents, the free index and the arena, each by itself.
#include <algorithm>
#include <bitset>
#include <cstdint>
#include <random>
#include <vector>

#include "allocator/base/extent_set.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/free_index.h"
#include "gtest/gtest.h"

namespace bfc::internal {
namespace {

template <typename A, typename B>
concept Addable = requires(A a, B b) { a + b; };
static_assert(Addable<Address, Bytes> && !Addable<Address, Address> &&
              !Addable<Bytes, Pages> && !Addable<Bytes, uint64_t>);

TEST(ExtentSetTest, EqualsASetOfBits) {
  std::mt19937 random(1);
  ExtentSet set;
  std::bitset<128> bits;
  for (int turn = 0; turn < 2000; ++turn) {
    const uint64_t begin = random() % 100;
    const Extent extent = Extent::At(Address{begin}, Bytes{1 + random() % 20});
    const bool add = random() % 2 == 0;
    if (add) {
      for (const Extent gap : set.Absent(extent)) set.Add(gap);
    } else {
      set.Remove(extent);
    }
    for (uint64_t bit = begin; bit < Raw(extent.end); ++bit) bits[bit] = add;

    std::vector<Extent> runs;
    for (uint64_t bit = 10; bit < 110; ++bit) {
      if (!bits[bit]) continue;
      if (runs.empty() || !bits[bit - 1]) runs.push_back({Address{bit}});
      runs.back().end = Address{bit + 1};
    }
    ASSERT_EQ(set.Present({Address{10}, Address{110}}), runs);
    ASSERT_EQ(set.BytesIn(kEveryAddress), Bytes{bits.count()});
    ASSERT_FALSE(bits[Raw(set.FirstAbsent(extent.begin))]);
  }
}

TEST(FreeIndexTest, EqualsASortedList) {
  std::mt19937 random(1);
  // Many share a size, and many more a class.
  const auto any_size = [&] {
    return ((uint64_t{1} << random() % 12 * 2) + random() % 4) * kGranule;
  };
  ChunkTable chunks;
  FreeIndex index;
  std::vector<ChunkId> sorted;
  for (uint64_t turn = 1; turn < 5000; ++turn) {
    if (random() % 300 < sorted.size()) {
      const auto victim = sorted.begin() + random() % sorted.size();
      index.Remove(chunks, *victim);
      chunks.Return(*victim);
      sorted.erase(victim);
    } else {
      chunks.Reserve(1);
      const ChunkId id = chunks.Take();
      chunks[id].address = Address{(turn * 7919 % 5003) << 32};
      chunks[id].size = any_size();
      chunks[id].region_rank = random() % 3;
      index.Insert(chunks, id);
      sorted.insert(std::ranges::find_if(sorted,
                                         [&](ChunkId other) {
                                           return FitsBetter(chunks[id],
                                                             chunks[other]);
                                         }),
                    id);
    }
    const Bytes size = any_size();
    const auto best = std::ranges::find_if(
        sorted, [&](ChunkId id) { return chunks[id].size >= size; });
    ASSERT_EQ(index.BestFit(chunks, size),
              best == sorted.end() ? kNoChunk : *best);
  }
  auto expected = sorted.rbegin();
  index.VisitLargestFirst(chunks, [&](ChunkId id) {
    EXPECT_EQ(chunks[id].size, chunks[*expected++].size);
    return true;
  });
  EXPECT_EQ(expected, sorted.rend());
}

class ArenaTest : public testing::Test {
 protected:
  static constexpr Address kBase{1 << 20};
  static constexpr Bytes kKiB{1024};

  // A region of 64 KiB that has been used, so that all of it is ready.
  explicit ArenaTest(const PlacementRules& rules = {}) : arena_(rules) {
    arena_.Reserve();
    arena_.AddRegion(Extent::At(kBase, 64 * kKiB), 0);
    EXPECT_EQ(arena_.TryCarve(kKiB, kKiB, kGranule, {}), kNoAddress);
    const ChunkId all = arena_.BestFit(kKiB);
    arena_.Detach(all);
    arena_.Allocate(all, 64 * kKiB, {});
    arena_.FreeAndMerge(arena_.LinkTo(kBase));
  }

  Address Carve(uint64_t kib, Bytes alignment = kGranule) {
    return arena_.TryCarve(kib * kKiB, kib * kKiB, alignment, {});
  }
  std::vector<uint64_t> SizesInKiB() const {
    std::vector<uint64_t> sizes;
    arena_.VisitAll(
        [&](ChunkId id) { sizes.push_back(Raw(arena_[id].size) >> 10); });
    return sizes;
  }

  Arena arena_;
};

TEST_F(ArenaTest, SplitsFromTheBottomAndMergesBothWays) {
  for (const uint64_t kib : {1, 2, 3, 4}) Carve(kib);
  arena_.FreeAndMerge(arena_.LinkTo(kBase));
  arena_.FreeAndMerge(arena_.LinkTo(kBase + 3 * kKiB));
  EXPECT_EQ(SizesInKiB(), (std::vector<uint64_t>{1, 2, 3, 4, 54}));
  const ChunkId merged = arena_.FreeAndMerge(arena_.LinkTo(kBase + kKiB));
  EXPECT_EQ(SizesInKiB(), (std::vector<uint64_t>{6, 4, 54}));
  EXPECT_EQ(arena_[merged].action_count, arena_.usage().actions);
  EXPECT_EQ(arena_.usage().bytes_in_use, 4 * kKiB);
}

TEST_F(ArenaTest, ARequestThatFailsChangesNothing) {
  Carve(1);
  EXPECT_EQ(Carve(64), kNoAddress);
  EXPECT_EQ(Carve(4, 4 * kKiB), kNoAddress);
  EXPECT_EQ(SizesInKiB(), (std::vector<uint64_t>{1, 63}));
  EXPECT_EQ(arena_.allocations(), 2);
}

TEST_F(ArenaTest, ALateMergeKeepsTheLatestActionCount) {
  Carve(1);
  Carve(1);
  const ChunkId early = arena_.FindLive(kBase);
  arena_.Retire(early);
  arena_.Park(early);
  arena_.FreeAndMerge(arena_.LinkTo(kBase + kKiB));
  arena_.Unpark([&](ChunkId id) { arena_.Coalesce(id); });
  EXPECT_EQ(arena_[arena_.BestFit(64 * kKiB)].action_count,
            arena_.usage().actions);
}

TEST_F(ArenaTest, AViewClaimsALiveChunkOnce) {
  Carve(1);
  const LiveTable::View view = arena_.live_view();
  EXPECT_EQ(view.Claim(kBase + kKiB), kNoChunk);
  EXPECT_EQ(view.Claim(kBase), *arena_.LinkTo(kBase));
  EXPECT_EQ(view.Claim(kBase), kNoChunk);
  EXPECT_EQ(arena_.FindLive(kBase), kNoChunk);
}

class CachingArenaTest : public ArenaTest {
 protected:
  CachingArenaTest() : ArenaTest({.largest_cached = 2 * kKiB}) {}
};

TEST_F(CachingArenaTest, KeepsSmallChunksUnmergedForTheirOwnSize) {
  for (const uint64_t kib : {2, 2, 3}) Carve(kib);
  EXPECT_TRUE(arena_.TryCache(arena_.FindLive(kBase)));
  EXPECT_TRUE(arena_.TryCache(arena_.FindLive(kBase + 2 * kKiB)));
  EXPECT_FALSE(arena_.TryCache(arena_.FindLive(kBase + 4 * kKiB)));
  EXPECT_EQ(arena_.FindLive(kBase), kNoChunk);
  EXPECT_EQ(arena_.TryReuse(kKiB, kKiB, kGranule, {}), kNoAddress);
  EXPECT_EQ(arena_.TryReuse(2 * kKiB, 2 * kKiB, kGranule, {}),
            kBase + 2 * kKiB);
  arena_.EmptyCache([&](ChunkId id) { arena_.Coalesce(id); });
  EXPECT_EQ(Carve(1), kBase);
}

}  // namespace
}  // namespace bfc::internal
