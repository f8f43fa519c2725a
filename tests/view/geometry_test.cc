#include <cstdint>
#include <random>
#include <vector>

#include "allocator/state/state.h"
#include "dump/view/extent.h"
#include "dump/view/pool_log.h"
#include "dump/view/state_map.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace bfc::view {
namespace {

using ::testing::ElementsAre;

TEST(PoolLogTest, SpansCoverExactlyThePagesHeldAtEachMoment) {
  constexpr uint64_t kBase = 1000;
  constexpr int kPages = 40;
  std::mt19937 random(1);
  PoolLog log;
  log.AddRegion(kBase);
  std::vector<std::vector<int>> held = {std::vector<int>(kPages)};
  for (uint64_t moment = 1; moment < 300; ++moment) {
    std::vector<int> pages = held.back();
    for (int change = 0; change < 2; ++change) {
      const int first = random() % kPages;
      const int was_held = pages[first];
      int end = first;
      do {
        pages[end++] = 1 - was_held;
      } while (end < kPages && pages[end] == was_held && random() % 6 != 0);
      if (was_held == 1) {
        log.Release(kBase + first, end - first);
      } else {
        log.Hold(kBase + first, end - first);
      }
    }
    held.push_back(pages);
    log.NextMoment();
  }

  std::vector covered(held.size(), std::vector<int>(kPages));
  for (const auto& [extent, from, until] : log.Held()) {
    for (uint64_t t = from; t < (until == 0 ? held.size() : until); ++t) {
      for (uint64_t i = 0; i < extent.size; ++i)
        ++covered[t][extent.offset + i];
    }
  }
  EXPECT_EQ(covered, held);
}

TEST(MapStateTest, ChunksOutsideEveryRegionGetRegionsOfTheirOwn) {
  State state;
  state.regions = {{1024, 1024}, {8192, 256}};
  state.chunks = {{.address = 0, .size = 256},
                  {.address = 256, .size = 256},
                  {.address = 1536, .size = 512},
                  {.address = 2048, .size = 256}};

  const StateMap map = MapState(state, state.regions);

  EXPECT_THAT(map.regions, ElementsAre(Region{0, 512}, Region{1024, 1024},
                                       Region{2048, 256}, Region{8192, 256}));
  EXPECT_THAT(map.chunks, ElementsAre(Extent{0, 0, 256}, Extent{0, 256, 256},
                                      Extent{1, 512, 512}, Extent{2, 0, 256}));
  EXPECT_THAT(map.guessed, ElementsAre(true, false, true, false));
}

TEST(MapStateTest, AGuessedRegionBridgesGapsThatThePoolCouldHold) {
  State state;
  state.stated.limit_bytes = ByteRange::Exactly(4096);
  state.chunks = {{.address = 1024, .size = 256},
                  {.address = 4096, .size = 1024},
                  {.address = 8192, .size = 256}};

  EXPECT_THAT(MapState(state, {}).regions,
              ElementsAre(Region{1024, 4096}, Region{8192, 256}));
}

TEST(PoolLogTest, PendingChunksLastUntilTheAllocatorSaysOtherwise) {
  const auto pending = [](uint64_t address, uint64_t size) {
    return Chunk{.address = address, .size = size, .freed_at_count = 1};
  };
  PoolLog log;
  log.AddRegion(100);
  log.SetPending(
      {pending(100, 4), {.address = 104, .size = 2}, pending(110, 4)});
  log.NextMoment();
  log.SetPending({pending(100, 4), pending(110, 8)});
  log.NextMoment();
  log.Allocated(100, 1);

  using ::testing::FieldsAre;
  EXPECT_THAT(log.Pending(), ElementsAre(FieldsAre(Extent{0, 0, 4}, 1, 3),
                                         FieldsAre(Extent{0, 10, 4}, 1, 2),
                                         FieldsAre(Extent{0, 10, 8}, 2, 0),
                                         FieldsAre(Extent{0, 1, 3}, 3, 0)));
}

}  // namespace
}  // namespace bfc::view
