// Host buffers that change their size, start as zeros, or are checked.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "allocator/error.h"
#include "allocator/op_scope.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/allocator/support.h"

namespace bfc::test {
namespace {

using ::testing::HasSubstr;

bool IsAll(const void* data, size_t bytes, int value) {
  const auto* first = static_cast<const unsigned char*>(data);
  return first[0] == value && std::memcmp(first, first + 1, bytes - 1) == 0;
}

class ContentsTest : public testing::TestWithParam<std::string> {};

TEST_P(ContentsTest, SurviveEveryChangeOfSizeAndZerosAreZeros) {
  const auto allocator = MustCreate("backing=host,limit=24M," + GetParam());
  std::mt19937 random(1);
  std::vector<std::pair<void*, size_t>> live(10);
  for (int turn = 0; turn < 500; ++turn) {
    const size_t slot = random() % live.size();
    auto& [data, bytes] = live[slot];
    const size_t wanted = 1 + random() % (size_t{256} << random() % 16);
    const size_t alignment = random() % 8 == 0 ? KiB(8) : 0;
    const bool anew = data == nullptr || random() % 4 == 0;
    if (anew) MustFree(*allocator, std::exchange(data, nullptr));
    const absl::StatusOr<void*> next =
        anew ? allocator->Allocate(
                   {.bytes = wanted, .alignment = alignment, .zeroed = true})
             : allocator->Reallocate(data, wanted, alignment);
    if (next.ok()) {
      ASSERT_EQ(Address(*next) % std::max<size_t>(alignment, 256), 0);
      ASSERT_TRUE(anew ? IsAll(*next, wanted, 0)
                       : IsAll(*next, std::min(bytes, wanted), slot + 1))
          << turn;
      std::memset(data = *next, static_cast<int>(slot + 1), bytes = wanted);
    } else {
      ASSERT_EQ(ErrorOf(next.status()), Error::kOutOfMemory);
      ASSERT_TRUE(anew || IsAll(data, bytes, slot + 1)) << turn;
    }
    ASSERT_EQ(Audit(allocator->Snapshot()), "") << turn;
  }
  for (const auto& [data, bytes] : live) MustFree(*allocator, data);
  allocator->Trim();
  EXPECT_EQ(allocator->stats().pool_bytes, 0);
}

INSTANTIATE_TEST_SUITE_P(, ContentsTest,
                         testing::Values("growth=paged", "page_size=256K",
                                         "page_size=64K,keep_free=1M",
                                         "growth=regions", "growth=fixed",
                                         "policy=tensorflow", "policy=pytorch",
                                         "check=true"),
                         [](const auto& info) {
                           return std::to_string(info.index);
                         });

TEST(ReallocateTest, ALargeBufferNeverNeedsTwiceItsSize) {
  const auto allocator = MustCreate("backing=host,limit=100M");
  MustAllocate(*allocator, MiB(3) + 256);
  void* data = std::memset(MustAllocate(*allocator, MiB(60)), 7, MiB(60));
  MustAllocate(*allocator, MiB(2));
  const uint64_t id = allocator->Find(data)->id;
  EXPECT_EQ(ErrorOf(allocator->Resize(data, MiB(88))), Error::kOutOfMemory);
  data = allocator->Reallocate(data, MiB(88)).value();
  EXPECT_TRUE(IsAll(data, MiB(60), 7));
  EXPECT_EQ(allocator->Find(data)->id, id);
  EXPECT_EQ(allocator->stats().peak_requested_bytes, MiB(93) + 256);
  EXPECT_EQ(Audit(*allocator), "");
}

class CheckTest : public testing::Test {
 protected:
  char* Buffer(size_t bytes) {
    const OpScope scope("conv2d", 7);
    return static_cast<char*>(MustAllocate(*allocator_, bytes));
  }

  std::unique_ptr<Allocator> allocator_ =
      MustCreate("backing=host,limit=8M,check=true");
};

TEST_F(CheckTest, AWritePastEitherEndIsNamedAndTheBufferIsFreed) {
  for (const int offset : {1000, 1255, -1, -256}) {
    char* buffer = Buffer(1000);
    EXPECT_EQ(allocator_->Find(buffer)->requested_bytes, 1000);
    buffer[offset] = 0;
    const absl::Status status = allocator_->Deallocate(buffer);
    EXPECT_EQ(ErrorOf(status), Error::kOverrun);
    EXPECT_THAT(status.message(),
                testing::AllOf(
                    HasSubstr("1000 bytes"), HasSubstr("\"conv2d\" in step 7"),
                    testing::EndsWith("offset " + std::to_string(offset))));
    EXPECT_EQ(ErrorOf(allocator_->Deallocate(buffer)), Error::kDoubleFree);
  }
  EXPECT_EQ(allocator_->stats().frees, 4);
  EXPECT_EQ(allocator_->stats().requested_bytes, 0);
}

TEST_F(CheckTest, ReuseWaitsAndAWriteAfterTheFreeIsFound) {
  char* stale = Buffer(1000);
  MustFree(*allocator_, stale);
  char* later = Buffer(1000);
  EXPECT_NE(later, stale);
  stale[10] = 1;
  EXPECT_FALSE(allocator_->Allocate(MiB(8)).ok());  // Ends the wait.
  EXPECT_THAT(allocator_->Deallocate(later).message(),
              HasSubstr("after its free, at offset 10"));
}

TEST_F(CheckTest, TheGuardFollowsAResize) {
  char* buffer = Buffer(1000);
  ASSERT_TRUE(allocator_->Resize(buffer, 5000).ok());
  std::memset(buffer, 0, 5000);
  ASSERT_TRUE(allocator_->Resize(buffer, 10).ok());
  buffer[10] = 0;
  EXPECT_EQ(ErrorOf(allocator_->Reallocate(buffer, 20).status()),
            Error::kOverrun);
  EXPECT_EQ(ErrorOf(allocator_->Deallocate(buffer)), Error::kOverrun);
}

}  // namespace

}  // namespace bfc::test
