// Runs the fuzzers' seeds, and each input that once broke something, through
// the fuzz targets.
#include <filesystem>
#include <fstream>
#include <iterator>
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

INSTANTIATE_TEST_SUITE_P(, InputsTest, testing::ValuesIn(kTargets),
                         [](const auto& info) {
                           return std::string(info.param.name);
                         });

}  // namespace
}  // namespace bfc::fuzz
