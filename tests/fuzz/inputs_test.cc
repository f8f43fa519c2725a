// Runs the fuzzers' seeds, and each input that once broke something, through
// the fuzz targets.
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>

#include "gtest/gtest.h"
#include "tests/fuzz/targets.h"

namespace bfc::fuzz {
namespace {

namespace fs = std::filesystem;

class InputsTest : public testing::TestWithParam<Target> {};

TEST_P(InputsTest, BreakNoPromise) {
  int seeds = 0;
  for (const fs::path& path : fs::directory_iterator(
           fs::path("tests/fuzz/inputs") / GetParam().name)) {
    SCOPED_TRACE(path);
    std::ifstream file(path, std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    Outcome outcome = Outcome::kNotMine;
    EXPECT_NO_THROW(outcome = GetParam().run(bytes));
    // A name says what should become of its input.
    const bool refused = path.filename().string().starts_with("refused-");
    EXPECT_EQ(outcome, refused ? Outcome::kRefused : Outcome::kAccepted);
    seeds += static_cast<int>(!refused);
  }
  EXPECT_GT(seeds, 0);
}

TEST(AllocatorScriptsTest, SeededOnesBreakNoPromiseUnderAnySeedsOptions) {
  for (const fs::path& path :
       fs::directory_iterator("tests/fuzz/inputs/allocator")) {
    std::string options;
    std::getline(std::ifstream(path), options);
    for (int seed = 0; seed < 100; ++seed) {
      std::mt19937 random(seed);
      std::string script(600, 0);
      for (char& byte : script) byte = static_cast<char>(random());

      ASSERT_NO_THROW(
          FuzzAllocator(std::string(options).append("\n").append(script)))
          << path << " " << seed;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, InputsTest, testing::ValuesIn(kTargets),
                         [](const auto& info) {
                           return std::string(info.param.name);
                         });

}  // namespace
}  // namespace bfc::fuzz
