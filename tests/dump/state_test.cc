// Verdicts, and the explanation of a state.
#include "allocator/state/state.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "allocator/state/figures.h"
#include "allocator/state/verdict.h"
#include "dump/analysis/blockers.h"
#include "dump/analysis/picture.h"
#include "dump/answer/explain.h"
#include "dump/answer/facts.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace bfc {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr uint64_t kMiB = 1 << 20;

struct Numbers {
  uint64_t request = 0;
  uint64_t in_use = 0;
  uint64_t free = 0;
  std::optional<uint64_t> largest;
  std::optional<uint64_t> padding;
  std::optional<uint64_t> limit;
};

Figures Exact(const Numbers& numbers) {
  const auto range = [](std::optional<uint64_t> bytes) {
    return bytes ? std::optional(ByteRange::Exactly(*bytes)) : std::nullopt;
  };
  return {.bytes_in_use = range(numbers.in_use),
          .free_bytes = range(numbers.free),
          .largest_free_bytes = range(numbers.largest),
          .padding_bytes = range(numbers.padding),
          .limit_bytes = range(numbers.limit),
          .failed_request_bytes = range(numbers.request)};
}

// The documented table, for exact figures.
Verdict ByTheTable(const Numbers& n) {
  const uint64_t pool = n.in_use + n.free;
  const uint64_t room = n.limit > pool ? *n.limit - pool : 0;
  if (n.limit && n.request > *n.limit) return Verdict::kRequestExceedsLimit;
  if (n.largest >= n.request) return Verdict::kFits;
  if (n.free >= n.request) return Verdict::kFragmentation;
  if (room >= n.request) return Verdict::kGrowthRefused;
  if (n.free + room >= n.request) return Verdict::kFragmentation;
  if (n.padding && n.free + room + *n.padding >= n.request &&
      20 * *n.padding >= pool) {
    return Verdict::kPadding;
  }
  return Verdict::kExhausted;
}

Numbers RandomNumbers(std::mt19937& random) {
  Numbers n = {1 + random() % 60, random() % 100, random() % 40};
  if (random() % 4 != 0) n.largest = random() % (n.free + 1);
  if (random() % 4 != 0) n.padding = random() % (n.in_use / 4 + 1);
  if (random() % 4 != 0) n.limit = random() % 160;
  return n;
}

TEST(VerdictTest, ExactFiguresFollowTheTable) {
  std::mt19937 random(1);
  for (int i = 0; i < 50'000; ++i) {
    const Numbers numbers = RandomNumbers(random);
    ASSERT_EQ(Judge(Exact(numbers)), ByTheTable(numbers)) << "case " << i;
  }
}

TEST(VerdictTest, RoundedFiguresNeverContradictTheTrueOnes) {
  std::mt19937 random(2);
  int decided = 0;
  for (int i = 0; i < 50'000; ++i) {
    const Numbers numbers = RandomNumbers(random);
    Figures figures = Exact(numbers);
    for (std::optional<ByteRange>* figure :
         {&figures.bytes_in_use, &figures.free_bytes, &figures.limit_bytes,
          &figures.largest_free_bytes, &figures.padding_bytes,
          &figures.failed_request_bytes}) {
      if (!*figure) continue;
      (*figure)->low -= std::min<uint64_t>((*figure)->low, random() % 3);
      (*figure)->high += random() % 3;
    }
    if (random() % 8 == 0) figures.free_bytes.reset();
    if (random() % 8 == 0) figures.bytes_in_use.reset();
    // Only a pool within its limit lets the limit bound a missing figure.
    if (numbers.limit && numbers.in_use + numbers.free > *numbers.limit &&
        !figures.free_bytes) {
      continue;
    }
    const Verdict verdict = Judge(figures);
    if (verdict == Verdict::kUnknown) continue;
    ++decided;
    ASSERT_EQ(verdict, ByTheTable(numbers)) << "case " << i;
  }
  EXPECT_GT(decided, 30'000);
}

TEST(VerdictTest, ARequestAloneDecidesNothing) {
  EXPECT_EQ(Judge({}), Verdict::kNone);
  EXPECT_EQ(Judge({.failed_request_bytes = ByteRange::Exactly(256)}),
            Verdict::kUnknown);
}

TEST(VerdictTest, AnUnknownVerdictStillSaysWhatIsKnown) {
  const Figures figures = {.failed_request_bytes = ByteRange::Exactly(512),
                           .room_bytes = ByteRange::Exactly(256)};
  EXPECT_EQ(Judge(figures), Verdict::kUnknown);
  EXPECT_THAT(Headline(figures), HasSubstr("allowed only 256 B more"));
}

TEST(VerdictTest, TwoRowsWithOneVerdictAgree) {
  Figures figures = Exact({.request = 10, .in_use = 85, .limit = 100});
  figures.free_bytes = {8, 12};
  EXPECT_EQ(Judge(figures), Verdict::kFragmentation);
}

TEST(VerdictTest, PagedRoomCountsWholePagesAndNeedsARefusal) {
  Figures figures = Exact({.request = 30, .in_use = 64, .limit = 100});
  figures.page_size = 16;
  EXPECT_EQ(Judge(figures), Verdict::kFragmentation);
  figures.backing_refused = true;
  EXPECT_EQ(Judge(figures), Verdict::kGrowthRefused);
  figures.failed_request_bytes = ByteRange::Exactly(33);
  EXPECT_EQ(Judge(figures), Verdict::kExhausted);
}

TEST(VerdictTest, AtNinetyFivePercentShrinkingComesFirst) {
  Numbers numbers = {.request = 50, .in_use = 900, .free = 100, .limit = 1000};
  EXPECT_THAT(Headline(Exact(numbers)),
              AllOf(StartsWith("The job has to shrink"), HasSubstr("95%"),
                    HasSubstr("Fragmentation")));
  numbers.padding = 1;
  EXPECT_THAT(Headline(Exact(numbers)), StartsWith("Fragmentation"));
}

// One region of chunks, in MiB: negative sizes are free.
State Pool(std::initializer_list<int> sizes, uint64_t request,
           Framework framework = Framework::kTensorFlow) {
  State state = {.framework = framework, .complete = true};
  uint64_t address = 0;
  for (const int size : sizes) {
    const uint64_t bytes = std::abs(size) * kMiB;
    state.chunks.push_back({.address = address,
                            .size = bytes,
                            .requested_size = size > 0 ? bytes : 0,
                            .in_use = size > 0});
    address += bytes;
  }
  state.regions = {{0, address}};
  state.stated.limit_bytes = ByteRange::Exactly(address);
  AssumeFailedRequest(state, request * kMiB);
  return state;
}

std::string AdviceOn(const State& state) {
  return absl::StrJoin(ExplainState(state).advice, "\n");
}

TEST(ExplainStateTest, CountsHolesHoldersAndPendingChunks) {
  State state = Pool({4, -2, 4, -3, 1, -8}, 12);
  state.names = {"", "conv", "bias"};
  state.chunks[0].op_name = state.chunks[2].op_name = 1;
  state.chunks[4].op_name = 2;
  state.chunks[0].requested_size = 3 * kMiB;
  state.chunks[3].freed_at_count = 7;

  const StateExplanation explanation = ExplainState(state);
  EXPECT_EQ(explanation.verdict, Verdict::kFragmentation);
  EXPECT_EQ(explanation.requested_bytes, ByteRange::Exactly(8 * kMiB));
  EXPECT_EQ(explanation.pending_chunks, 1);
  EXPECT_EQ(explanation.pending_bytes, 3 * kMiB);
  EXPECT_THAT(explanation.holes, ElementsAre(FieldsAre(15, 1, 8 * kMiB),
                                             FieldsAre(13, 2, 5 * kMiB)));
  EXPECT_THAT(
      explanation.holders.by_operator,
      ElementsAre(FieldsAre("conv", 2, 8 * kMiB), FieldsAre("bias", 1, kMiB)));
  EXPECT_THAT(explanation.holders.by_size,
              ElementsAre(FieldsAre(4 * kMiB, 2), FieldsAre(kMiB, 1)));
  EXPECT_THAT(*explanation.blockers, FieldsAre(3, 6, 12 * kMiB, kMiB, 1));
}

TEST(ExplainStateTest, TheFilesOwnRequestWins) {
  State state;
  EXPECT_TRUE(AssumeFailedRequest(state, 257));
  EXPECT_FALSE(AssumeFailedRequest(state, 1));
  EXPECT_EQ(state.stated.failed_request_bytes, ByteRange::Exactly(512));
}

TEST(AdviceTest, EveryNameInTheTablesIsDefined) {
  EXPECT_EQ(UndefinedNames(), "");
}

TEST(FactsTest, TheFirstRowThatAppliesAndCanBeFilledInWins) {
  constexpr Phrase kRows[] = {{"fix", "vllm !loading|old", "Lower <flag>."},
                              {"fix", "quiet", ""},
                              {"fix", "", "Shrink{ by <gap>|}."}};
  Facts facts;
  facts.Set("vllm", true);
  EXPECT_EQ(facts.Fill("<fix>", kRows), "Shrink.");
  facts.Quote("flag", "<gap>|{");
  EXPECT_EQ(facts.Fill("<fix>", kRows), "Lower <gap>|{.");
  facts.Set("loading", true);
  facts.Quote("gap", "1 GiB");
  EXPECT_EQ(facts.Fill("{<old ?>a|b} <fix>", kRows), "b Shrink by 1 GiB.");
  facts.Set("quiet", true);
  EXPECT_EQ(facts.Fill("Or: <fix>", kRows), "");
  EXPECT_EQ(facts.Undefined(kRows[0], kRows), " old");
}

TEST(AdviceTest, NoGpuIsToldToUseSmallerPages) {
  State state = Pool({-1, 1, -1, 1, -1}, 2, Framework::kBfc);
  state.stated.page_size = 2 * kMiB;
  EXPECT_THAT(AdviceOn(state), HasSubstr("smaller page_size"));
  state.circumstances.platform = Platform::kNvidia;
  EXPECT_THAT(AdviceOn(state), AllOf(StartsWith("A page of the GPU"),
                                     Not(HasSubstr("page_size"))));
}

TEST(AdviceTest, SpeaksTheFrameworksOwnTerms) {
  EXPECT_THAT(AdviceOn(Pool({-8, 1, -8}, 10)),
              AllOf(HasSubstr("cuda_malloc_async"), Not(HasSubstr("PYTORCH"))));
  EXPECT_THAT(AdviceOn(Pool({-8, 1, -8}, 10, Framework::kPyTorch)),
              AllOf(HasSubstr("expandable_segments"), Not(HasSubstr("TF_"))));
  EXPECT_THAT(AdviceOn(Pool({8}, 1, Framework::kJax)),
              HasSubstr("XLA_CLIENT_MEM_FRACTION"));
}

TEST(AdviceTest, OffersOnlyWhatTheFiguresSupport) {
  EXPECT_THAT(AdviceOn(Pool({8, -1}, 3)),
              AllOf(StartsWith("Use a smaller batch"), HasSubstr("2.00 MiB"),
                    Not(HasSubstr("cuda_malloc_async"))));

  State fragmented = Pool({-8, 1, -8}, 10);
  EXPECT_THAT(AdviceOn(fragmented), Not(HasSubstr("memory growth")));
  fragmented.regions = {{0, 9 * kMiB}, {9 * kMiB, 8 * kMiB}};
  EXPECT_THAT(AdviceOn(fragmented), HasSubstr("memory growth off"));
  fragmented.allocator_name = "gpu_host_bfc";
  EXPECT_THAT(AdviceOn(fragmented), Not(HasSubstr("TF_GPU_ALLOCATOR")));

  State refused = Pool({8}, 3);
  refused.stated.limit_bytes = ByteRange::Exactly(64 * kMiB);
  EXPECT_THAT(AdviceOn(refused), HasSubstr("another process"));
}

std::optional<uint64_t> CheapestByBruteForce(const State& state,
                                             uint64_t request) {
  std::optional<uint64_t> cheapest;
  for (const Region& region : state.regions) {
    for (size_t first = 0; first < state.chunks.size(); ++first) {
      const uint64_t start = state.chunks[first].address;
      uint64_t end = start;
      uint64_t live = 0;
      for (size_t i = first; i < state.chunks.size(); ++i) {
        const Chunk& chunk = state.chunks[i];
        if (chunk.address != end || start < region.address ||
            chunk.end() > region.address + region.size) {
          break;
        }
        end = chunk.end();
        live += chunk.in_use ? chunk.size : 0;
        if (end - start >= request && (!cheapest || live < *cheapest)) {
          cheapest = live;
        }
      }
    }
  }
  return cheapest;
}

// Regions that may touch, with stretches that were released.
State RandomState(std::mt19937& random) {
  State state;
  uint64_t address = 0;
  for (uint64_t regions = 1 + random() % 4; regions > 0; --regions) {
    const uint64_t start = address += random() % 2 * 256;
    for (uint64_t chunks = 1 + random() % 12; chunks > 0; --chunks) {
      const uint64_t size = 256 * (1 + random() % 9);
      if (random() % 12 != 0) {
        state.chunks.push_back(
            {.address = address, .size = size, .in_use = random() % 2 == 0});
      }
      address += size;
    }
    state.regions.push_back({start, address - start});
  }
  return state;
}

TEST(BlockersTest, AgreeWithBruteForce) {
  std::mt19937 random(3);
  for (int i = 0; i < 5000; ++i) {
    const State state = RandomState(random);
    const uint64_t request = 256 * (1 + random() % 40);
    const std::optional<uint64_t> cheapest =
        CheapestByBruteForce(state, request);
    const std::optional<Blockers> found = FindBlockers(state, request);
    ASSERT_EQ(found.has_value(), cheapest.has_value()) << "case " << i;
    if (!found) continue;
    ASSERT_EQ(found->live_bytes, *cheapest) << "case " << i;

    // The run that it names is one such run.
    State run = state;
    run.chunks.assign(state.chunks.begin() + found->begin,
                      state.chunks.begin() + found->end);
    ASSERT_GE(found->run_bytes, request);
    ASSERT_EQ(CheapestByBruteForce(run, found->run_bytes), cheapest);
    ASSERT_EQ(std::ranges::count_if(run.chunks, &Chunk::in_use),
              found->live_chunks);
  }
}

TEST(PictureTest, ShowsEachKindOfByteAndTheBlockers) {
  State state = Pool({4, -4, 8, -2, 1, -1, -10}, 1);
  state.regions = {{0, 8 * kMiB}, {8 * kMiB, 22 * kMiB}};
  state.chunks[2].requested_size = 4 * kMiB;
  state.chunks[3].freed_at_count = 1;
  const Picture picture = DrawPool(state, Blockers{.begin = 3, .end = 5}, 16);
  EXPECT_EQ(picture.cell_bytes, 2 * kMiB);
  EXPECT_EQ(picture.cells, "##..|##xx~:.....");
  EXPECT_EQ(picture.marks, "         ^^     ");
}

}  // namespace
}  // namespace bfc
