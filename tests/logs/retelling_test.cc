// One failure is one report, however it was printed, stored or pasted.
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/formats/memory_dump.h"
#include "dump/formats/parts/input.h"
#include "dump/formats/read.h"
#include "dump/model/contents.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/logs/read_text.h"

namespace bfc::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

std::string TextOf(std::string_view name) {
  return *Input::Open(absl::StrCat("tests/data/", name))->TakeAll();
}

absl::StatusOr<Contents> ReadAnything(std::string bytes) {
  Input input = Input::FromMemory(std::move(bytes));
  return Read(input);
}

std::string Essence(const Contents& contents) {
  std::string text;
  for (const State& state : contents.states) {
    const Figures figures = FiguresOf(state);
    absl::StrAppend(&text, Headline(figures), " ", state.chunks.size(), " ",
                    figures.padding_bytes.value_or(kAnything).high, "\n");
  }
  for (const History& history : contents.histories) {
    absl::StrAppend(&text, history.events.size(), " events\n");
  }
  return text;
}

std::string EachLineTwice(std::string_view text, std::string_view prefix) {
  std::string doubled;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    absl::StrAppend(&doubled, line, "\n", prefix, line, "\n");
  }
  return doubled;
}

TEST(RetellingTest, HowALogIsStoredChangesNothing) {
  for (const char* name :
       {"logs/tf219_several_failures.log.gz", "logs/log_memory_raw.log.gz",
        "messages/held-outside-processes.log", "messages/malloc-async.log",
        "messages/host-pool-pinned.log", "messages/jax-peak-buffers.log",
        "messages/numpy.log", "messages/llama-cpp.log"}) {
    SCOPED_TRACE(name);
    const std::string text = TextOf(name);
    const std::string expected = Essence(ReadText(text));
    ASSERT_NE(expected, "");
    for (const std::string& stored : {
             absl::StrReplaceAll(text, {{"\t", "#011"}}),
             absl::StrReplaceAll(text, {{"\n", "#012"}}),
             absl::StrReplaceAll(text, {{" ", "\u00A0"}}),
             absl::StrReplaceAll(text, {{" ", "\u202F"}}),
             absl::StrReplaceAll(text, {{" ", "&nbsp;"}}),
             EachLineTwice(text, ""),
             EachLineTwice(text, "WARNING:root:"),
         }) {
      EXPECT_EQ(Essence(ReadText(stored)), expected) << stored.substr(0, 300);
    }
  }
}

TEST(RetellingTest, ADumpWithNoBreakSpacesIsRead) {
  State state = ReadText(TextOf("logs/tf219_not_yet_safe.log.gz")).states.at(0);
  for (const Encoding encoding : {Encoding::kText, Encoding::kJson}) {
    const absl::StatusOr<Contents> pasted = ReadAnything(absl::StrReplaceAll(
        *EncodeMemoryDump(state, encoding), {{" ", "\u00A0"}}));
    ASSERT_TRUE(pasted.ok()) << pasted.status();
    EXPECT_EQ(pasted->states.at(0).chunks, state.chunks);
  }
}

TEST(RetellingTest, AnotherCompressionIsNamed) {
  for (const auto& [magic, name] :
       {std::pair("PK\x03\x04", "zip"), std::pair("\3757zXZ", "xz"),
        std::pair("BZh91AY&SY", "bzip2")}) {
    EXPECT_THAT(ReadAnything(magic).status().message(), HasSubstr(name));
  }
}

TEST(RetellingTest, APasteMayStartOrStopAnywhere) {
  for (const char* name : {"messages/held-outside-processes.log",
                           "messages/held-outside-old-wording.log"}) {
    const std::string text = TextOf(name);
    const Figures truth = ReadText(text).states.at(0).stated;
    const size_t begin = text.find("CUDA out");
    const size_t end = text.find("If reserved");
    EXPECT_THAT(ReadText(text.substr(0, text.find("GPU"))).states, SizeIs(1));
    EXPECT_THAT(ReadText(text.substr(text.find("GPU") - 1)).states, SizeIs(1));
    EXPECT_THAT(ReadText(text.substr(text.find("total"))).states, SizeIs(1));
    for (size_t at = begin; at < end; at += 3) {
      for (const std::string& part : {text.substr(0, at), text.substr(at)}) {
        const Contents contents = ReadText(part);
        ASSERT_LE(contents.states.size(), 1U) << part;
        if (contents.states.empty()) continue;
        const Figures& told = contents.states[0].stated;
        for (const auto figure :
             {&Figures::failed_request_bytes, &Figures::bytes_in_use,
              &Figures::device_free_bytes, &Figures::outside_bytes}) {
          EXPECT_TRUE(
              Overlap((told.*figure).value_or(kAnything), *(truth.*figure)))
              << part;
        }
        EXPECT_EQ(CauseOf(told).value_or(Cause::kHeldOutside),
                  Cause::kHeldOutside)
            << part;
      }
    }
  }
}

TEST(RetellingTest, OnlyAnotherRankOrALaterTimeIsAnotherFailure) {
  const std::string error = TextOf("messages/mps-other-allocations.log");
  const auto count = [&](std::string_view first, std::string_view second) {
    return ReadText(absl::StrCat(first, error, second, error)).states.size();
  };
  EXPECT_EQ(count("!!! Exception !!! ", "RuntimeError: "), 1U);
  EXPECT_EQ(count("RuntimeError: ", "RuntimeError: "), 1U);
  EXPECT_EQ(count("(Worker pid=1) ", "(Engine pid=2) "), 1U);
  EXPECT_EQ(count("10:00:01 ", "10:00:02 "), 1U);
  EXPECT_EQ(count("10:00:01 ", "10:20:02 "), 2U);
  EXPECT_EQ(count("[rank0]: ", "[rank1]: "), 2U);
}

TEST(RetellingTest, ErrorsThatFollowFromAFailureAreNoNewOnes) {
  const std::string later = "RuntimeError: CUDA error: out of memory\n";
  EXPECT_THAT(ReadText(later + later).states, SizeIs(1));
  EXPECT_THAT(ReadText(TextOf("messages/full-card-context.log") + later).states,
              SizeIs(1));
}

constexpr const char* kHarmless =
    "W bfc_allocator.cc:310] Allocator (GPU_0_bfc) ran out of memory trying to "
    "allocate 1.47MiB from the lower end with freed_by_count=0. The caller "
    "indicates that this is not a failure\n"
    "I cuda_executor.cc:9] failed to allocate 7.64GiB (8199426816 bytes) from "
    "device: RESOURCE_EXHAUSTED: : CUDA_ERROR_OUT_OF_MEMORY: out of memory\n";

TEST(RetellingTest, AHarmlessWarningIsNoFailure) {
  const Contents contents = ReadText(kHarmless);
  EXPECT_THAT(contents.states, IsEmpty());
  EXPECT_THAT(contents.notes, ElementsAre(HasSubstr("Nothing failed")));
  EXPECT_THAT(ReadText(EachLineTwice(kHarmless, "")).notes,
              ElementsAre(HasSubstr(" 2 requests")));
  EXPECT_THAT(
      ReadText("UserWarning: Plan failed with an OutOfMemoryError: CUDA "
               "out of memory. Tried to allocate 4.00 GiB. GPU \n")
          .states,
      IsEmpty());
  EXPECT_THAT(
      ReadText("Tip: on CUDA out of memory, lower the batch.\n1\n2\n3\n4\n5\n")
          .states,
      IsEmpty());
}

TEST(RetellingTest, AnAbsurdRefusalIsNotHarmless) {
  EXPECT_THAT(
      ReadText("E rocm_driver.cc:6] failed to allocate 64.00TiB "
               "(70368744177664 bytes) from device: HIP_ERROR_OutOfMemory\n")
          .notes,
      ElementsAre(AllOf(HasSubstr("which no device has"),
                        Not(HasSubstr("Nothing failed")))));
}

TEST(RetellingTest, AJobThatDiedIsNeverToldThatNothingFailed) {
  for (const char* end :
       {"Aborted (core dumped)\n", "ValueError: bad shape\n"}) {
    EXPECT_THAT(ReadText(absl::StrCat(kHarmless, end)).notes,
                ElementsAre(AllOf(HasSubstr("error or was killed"),
                                  Not(HasSubstr("Nothing failed")))));
  }
}

}  // namespace
}  // namespace bfc::testing
