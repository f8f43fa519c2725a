#include "allocator/options.h"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "allocator/allocator.h"
#include "allocator/base/byte_size.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/allocator/support.h"

namespace bfc::test {
namespace {

using ::testing::HasSubstr;

std::string Refusal(const std::string& text) {
  const auto options = ParseOptions("backing=simulated," + text);
  return std::string((options.ok() ? internal::NewAllocator(*options).status()
                                   : options.status())
                         .message());
}

TEST(SizeTest, ParsesAsPeopleTypeThem) {
  const std::vector<std::pair<std::string, uint64_t>> cases = {
      {"4096", 4096},
      {"8G", GiB(8)},
      {"1.5GiB", MiB(1536)},
      {" 2 mib ", MiB(2)},
      {"10MB", 10000000},
      {"0.1mb", 100000},
      {".5k", 512},
      {"1TiB", GiB(1024)},
      {"7 B", 7},
      {"18446744073709551615", UINT64_MAX}};
  for (const auto& [text, bytes] : cases) {
    EXPECT_EQ(ParseSize(text).value_or(0), bytes) << text;
  }
}

TEST(SizeTest, RefusesWhatIsNotASize) {
  for (const char* text : {"", "G", "-1", "1..5G", "1.2.3", "1e9", "8 gigs",
                           "18446744073709551616", "20000000T"}) {
    EXPECT_FALSE(ParseSize(text).ok()) << text;
  }
}

TEST(SizeTest, FormatsInBinaryUnits) {
  EXPECT_EQ(FormatSize(512), "512 B");
  EXPECT_EQ(FormatSize(3584), "3.50 KiB");
  EXPECT_EQ(FormatSize(MiB(924)), "924.0 MiB");
  EXPECT_EQ(FormatSize(UINT64_MAX), "16.00 EiB");
}

TEST(OptionsTest, ReadsEveryKeyWhateverItsSpacingAndCase) {
  const Options options =
      ParseOptions(
          "limit=1G, Limit = 8 GiB,backing=CUDA:3,policy=TensorFlow,"
          "growth=fixed,page_size=4k,shards=2,name=My Pool,keep_free=1M,"
          "wait_ms=20,timestamps=true,dump_on_failure=a=b.pb,")
          .value();
  EXPECT_EQ(options.limit, GiB(8));
  EXPECT_EQ(options.backing, BackingKind::kCuda);
  EXPECT_EQ(options.cuda_device, 3);
  EXPECT_EQ(options.policy, Policy::kTensorFlow);
  EXPECT_EQ(options.growth, Growth::kFixed);
  EXPECT_EQ(options.page_size, KiB(4));
  EXPECT_EQ(options.shards, 2);
  EXPECT_EQ(options.name, "My Pool");
  EXPECT_EQ(options.keep_free, MiB(1));
  EXPECT_EQ(options.wait.count(), 20);
  EXPECT_TRUE(options.timestamps);
  EXPECT_EQ(options.dump_on_failure, "a=b.pb");
}

TEST(OptionsTest, DefaultsFollowThePolicyAndTheLimit) {
  const Options plain = MustCreate("")->options();
  EXPECT_EQ(plain.limit, GiB(1024));
  EXPECT_EQ(plain.growth, Growth::kPaged);
  EXPECT_EQ(plain.page_size, MiB(2));
  EXPECT_GT(plain.shards, 1);
  EXPECT_EQ(MustCreate("limit=63M")->options().page_size, KiB(4));
  EXPECT_EQ(MustCreate("limit=64M")->options().page_size, MiB(2));
  const Options tensorflow = MustCreate("policy=tensorflow")->options();
  EXPECT_EQ(tensorflow.growth, Growth::kRegions);
  EXPECT_EQ(tensorflow.shards, 1);
}

TEST(OptionsTest, AnErrorNamesTheCulpritAndWhatIsValid) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"limt=1G", "\"limt\"; the options are limit, backing, policy"},
      {"limit", "option limit: it has no value"},
      {"limit=lots", "\"lots\" is not a size"},
      {"limit=0", "must be above 0"},
      {"growth=up", "\"up\" is not valid; use fixed, regions or paged"},
      {"policy=", "use compact, tensorflow or pytorch"},
      {"backing=host:1", "use host, simulated, cuda or cuda:N"},
      {"page_size=3000", "use a power of two"},
      {"shards=0", "from 1 to 64"},
      {"policy=tensorflow,growth=paged", "cannot have growth=paged"},
      {"policy=tensorflow,shards=2", "policy=tensorflow cannot have shards=2"},
      {"growth=fixed,shards=2", "growth=fixed cannot have shards=2"}};
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(Refusal(text), HasSubstr(message));
  }
}

}  // namespace
}  // namespace bfc::test
