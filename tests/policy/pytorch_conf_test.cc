#include "allocator/base/pytorch_conf.h"

#include <string>
#include <utility>
#include <vector>

#include "allocator/options.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace bfc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The settings as they are written back, or the error.
std::string Reread(const std::string& text) {
  const absl::StatusOr<PyTorchConf> conf = ParsePyTorchConf(text);
  return conf.ok() ? FormatPyTorchConf(*conf)
                   : std::string(conf.status().message());
}

TEST(PyTorchConfTest, WritesWhatItReads) {
  for (const char* text :
       {"expandable_segments:False", "expandable_segments:True",
        "max_split_size_mb:128,max_non_split_rounding_mb:64",
        "large_segment_size_mb:12,max_split_size_mb:12",
        "roundup_power2_divisions:4",
        "roundup_power2_divisions:[256:1,512:2,>:4]",
        "garbage_collection_threshold:0.6,per_process_memory_fraction:0.95",
        "expandable_segments:True,pinned_num_register_threads:8"}) {
    EXPECT_EQ(Reread(text), text);
  }
}

TEST(PyTorchConfTest, TakesALineFromAShellScript) {
  EXPECT_EQ(Reread("export PYTORCH_CUDA_ALLOC_CONF=\"backend:native, "
                   "Expandable_Segments : true,\"\r\n"),
            "expandable_segments:True");
  EXPECT_EQ(Reread(""), "expandable_segments:False");
}

TEST(PyTorchConfTest, AListOfDivisionsLeavesSkippedSizesUnrounded) {
  EXPECT_THAT(ParsePyTorchConf("roundup_power2_divisions:[2:8,16:2,>:4]")
                  ->settings.roundup_power2_divisions,
              ElementsAre(8, 8, 0, 0, 2, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4));
}

TEST(PyTorchConfTest, NamesWhatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {
      {"expandable_segment:True", "\"expandable_segment\""},
      {"max_split_size_mb=128", "write key:value"},
      {"max_split_size_mb:19", "max_split_size_mb: 19 is not valid; use 20"},
      {"max_split_size_mb", "whole number of MiB"},
      {"large_segment_size_mb:10", "more than 10"},
      {"roundup_power2_divisions:3", "power of two"},
      {"roundup_power2_divisions:[256:1", "power of two"},
      {"garbage_collection_threshold:1", "below 1"},
      {"per_process_memory_fraction:nan", "from 0 to 1"},
      {"backend:cudaMallocAsync", "driver's own pool"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(Reread(text), HasSubstr(cause));
  }
}

TEST(PyTorchConfTest, CanSkipWhatALaterPyTorchAdds) {
  std::vector<std::string> skipped;
  EXPECT_EQ(ParsePyTorchConf("new_key:1,max_split_size_mb:64", &skipped)
                ->settings.max_split_size_mb,
            64);
  EXPECT_THAT(skipped, ElementsAre("new_key:1"));
}

TEST(PyTorchConfTest, EachSettingIsAnOptionKey) {
  const Options options = *ParseOptions(
      "policy=pytorch,expandable_segments=true,max_split_size_mb=64,"
      "roundup_power2_divisions=[256:1;>:4]");
  EXPECT_EQ(options.growth, Growth::kPaged);
  EXPECT_EQ(options.pytorch,
            ParsePyTorchConf(
                "max_split_size_mb:64,roundup_power2_divisions:[256:1,>:4]")
                ->settings);
}

}  // namespace
}  // namespace bfc
