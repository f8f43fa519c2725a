// Known failures, printed in every dialect and saved in every way.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "gtest/gtest.h"
#include "tests/logs/dialects.h"
#include "tests/logs/read_text.h"
#include "tests/logs/savings.h"

namespace bfc::testing {
namespace {

constexpr int kSeeds = 1300;

constexpr std::optional<ByteRange> Figures::* kFigures[] = {
    &Figures::bytes_in_use,       &Figures::free_bytes,
    &Figures::largest_free_bytes, &Figures::padding_bytes,
    &Figures::limit_bytes,        &Figures::failed_request_bytes,
    &Figures::room_bytes};

Dialect DialectOf(int seed) {
  return static_cast<Dialect>(seed % kDialectCount);
}

std::string Extents(const State& state) {
  std::string text;
  for (const Chunk& chunk : state.chunks) {
    absl::StrAppend(&text, chunk.in_use ? "+" : "-", chunk.address, ":",
                    chunk.size, " ");
  }
  return text;
}

// All that must not depend on how the log was saved.
std::string Essence(const State& state) {
  std::string text = absl::StrCat(state.allocator_name.value_or("?"),
                                  " complete ", state.complete, " regions ",
                                  state.regions.size(), " ", Extents(state));
  const Figures figures = FiguresOf(state);
  for (const auto figure : kFigures) {
    const ByteRange range = (figures.*figure).value_or(kAnything);
    absl::StrAppend(&text, range.low, "..", range.high, " ");
  }
  for (const Chunk& chunk : state.chunks) text += state.names[chunk.op_name];
  return text;
}

// Whether everything that `read` claims is so.
::testing::AssertionResult IsTrueOf(const State& read, const State& failure) {
  Figures truth = FiguresOf(failure);
  truth.room_bytes = RoomOf(truth);
  const Figures figures = FiguresOf(read);
  for (const auto figure : kFigures) {
    if (figures.*figure && !Overlap(*(figures.*figure), *(truth.*figure))) {
      return ::testing::AssertionFailure()
             << Essence(read) << "\nis not true of\n"
             << Essence(failure);
    }
  }
  if (read.complete && Extents(read) != Extents(failure)) {
    return ::testing::AssertionFailure() << "the list is not whole";
  }
  return ::testing::AssertionSuccess();
}

State ReadClean(const State& failure, Dialect dialect) {
  std::mt19937_64 unused;
  std::vector<State> states =
      ReadText(Save({Print(failure, dialect)}, {}, unused)).states;
  EXPECT_EQ(states.size(), 1);
  return states.at(0);
}

TEST(LogPropertyTest, EveryDialectGivesTheTruth) {
  for (int seed = 0; seed < kSeeds / 4; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const Dialect dialect = DialectOf(seed);
    const State failure = RandomFailure(random);
    const State read = ReadClean(failure, dialect);
    ASSERT_TRUE(IsTrueOf(read, failure));
    ASSERT_EQ(read.complete, dialect < Dialect::kJax);
    ASSERT_TRUE(read.stated.failed_request_bytes);
    if (dialect >= Dialect::kTensorFlow1_14 && dialect < Dialect::kPyTorch1_0) {
      ASSERT_TRUE(read.stated.failed_request_bytes->exact());
    }
    if (dialect < Dialect::kNewestXla) {
      ASSERT_EQ(read.stated.limit_bytes, failure.stated.limit_bytes);
    }
    if (read.complete) {
      ASSERT_EQ(read.regions, failure.regions);
    }
  }
}

TEST(LogPropertyTest, TheWayOfSavingChangesNothing) {
  // Two ranks wrapped between words, with every long record at one width.
  std::vector<int> seeds = {3545};
  for (int seed = 0; seed < kSeeds; ++seed) seeds.push_back(seed);
  for (const int seed : seeds) {
    std::mt19937_64 random(seed);
    const Dialect dialect = DialectOf(seed);
    const Saving saving = Saving::Random(random);
    const bool can_mix = saving.NamesRanks() ||
                         (saving.NamesThreads() && dialect <= Dialect::kJax);
    std::vector<std::vector<Entry>> writers(can_mix ? 1 + random() % 2 : 1);
    std::vector<std::string> expected;
    for (std::vector<Entry>& entries : writers) {
      for (uint64_t failures = 1 + random() % 2; failures > 0; --failures) {
        const State failure = RandomFailure(random);
        expected.push_back(Essence(ReadClean(failure, dialect)));
        for (Entry& entry : Print(failure, dialect)) {
          entries.push_back(std::move(entry));
        }
      }
    }
    const std::string text = Save(writers, saving, random);
    std::vector<std::string> read;
    for (const State& state : ReadText(text).states) {
      read.push_back(Essence(state));
    }
    if (writers.size() > 1) {
      std::ranges::sort(expected);
      std::ranges::sort(read);
    }
    ASSERT_EQ(read, expected)
        << "seed " << seed << ", " << saving.Describe() << "\n"
        << text;
  }
}

TEST(LogPropertyTest, KagglesLineNumberIsNoPartOfAWrappedFigure) {
  const std::vector<State> states =
      ReadText(
          "95.3s\t92\t    run_epoch(net, batches)\n"
          "95.4s\t93\tRuntimeError: CUDA out of memory. Tried to allocate 1.25 "
          "GiB (GPU 0; 167.61 MiB total capacity; 167.26\n"
          "95.4s\t94\tMiB already allocated; 0 bytes free; 167.61 MiB reserved "
          "in total by PyTorch)\n [...]\n")
          .states;
  ASSERT_EQ(states.size(), 1);
  EXPECT_TRUE(Overlap(*FiguresOf(states[0]).bytes_in_use,
                      ByteRange::Exactly(175379712)));
}

TEST(LogPropertyTest, ACutLogSaysNothingFalse) {
  int whole = 0;
  int partial = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    std::mt19937_64 random(seed);
    Saving saving = Saving::Random(random);
    if (saving.file == Saving::File::kUtf16) saving.file = Saving::File::kCrlf;
    const State failure = RandomFailure(random);
    std::string text = Save({Print(failure, DialectOf(seed))}, saving, random);
    const size_t at = random() % text.size();
    switch (random() % 3) {
      case 0:
        text.erase(0, at);
        break;
      case 1:
        text.erase(at);
        break;
      default:
        text.replace(at, random() % (text.size() - at), " [...]\n");
    }
    for (const State& state : ReadText(text).states) {
      ++(state.complete ? whole : partial);
      ASSERT_TRUE(IsTrueOf(state, failure))
          << "seed " << seed << ", " << saving.Describe() << "\n"
          << text;
    }
  }
  EXPECT_GT(whole, kSeeds / 20);
  EXPECT_GT(partial, kSeeds / 3);
}

}  // namespace
}  // namespace bfc::testing
