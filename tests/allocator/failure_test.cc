// What happens when a request does not fit.
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "allocator/error.h"
#include "allocator/op_scope.h"
#include "allocator/state/verdict.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/allocator/support.h"

namespace bfc::test {
namespace {

using ::testing::HasSubstr;

TEST(FailureTest, TheStatusAndTheStateExplainIt) {
  std::vector<State> states;
  const auto allocator = MustCreate(
      "growth=fixed,limit=3K",
      {.on_failure = [&](const State& state) { states.push_back(state); }});
  void* low = MustAllocate(*allocator, KiB(1));
  MustAllocate(*allocator, KiB(1));
  MustFree(*allocator, low);

  const OpScope scope("matmul", 1);
  const absl::Status status = allocator->Allocate(2000).status();
  EXPECT_TRUE(absl::IsResourceExhausted(status));
  EXPECT_THAT(status.message(), HasSubstr("2.00 KiB"));
  ASSERT_EQ(states.size(), 1);
  EXPECT_EQ(states[0].failed_op_name, "matmul");
  EXPECT_EQ(states[0].chunks.size(), 3);
  EXPECT_EQ(Judge(FiguresOf(states[0])), Verdict::kFragmentation);
}

TEST(FailureTest, SnapshotsReportItUntilARequestSucceeds) {
  const auto allocator = MustCreate("limit=1M");
  ASSERT_FALSE(allocator->Allocate(MiB(2)).ok());
  EXPECT_EQ(Judge(allocator->Snapshot().stated), Verdict::kRequestExceedsLimit);
  MustAllocate(*allocator, 1);
  EXPECT_EQ(Judge(allocator->Snapshot().stated), Verdict::kNone);
}

TEST(FailureTest, TheCallbackIsAskedUntilItHasFreedEnough) {
  std::unique_ptr<Allocator> allocator;
  std::vector<void*> cache(100);
  allocator = MustCreate("limit=400K", {.on_pressure = [&](size_t bytes) {
                           EXPECT_EQ(bytes, KiB(320));
                           MustFree(*allocator, cache.back());
                           cache.pop_back();
                           return true;
                         }});
  for (void*& entry : cache) entry = MustAllocate(*allocator, KiB(4));
  EXPECT_TRUE(allocator->Allocate(KiB(320)).ok());
  EXPECT_EQ(cache.size(), 20);
}

TEST(FailureTest, TheCallbackIsAskedAgainIfAnotherThreadTookWhatItFreed) {
  std::unique_ptr<Allocator> allocator;
  std::vector<void*> cache(4);
  allocator =
      MustCreate("limit=16K", {.on_pressure = [&](size_t bytes) {
                   MustFree(*allocator, cache.back());
                   cache.pop_back();
                   if (cache.size() < 2) return true;
                   std::jthread([&] { MustAllocate(*allocator, bytes); });
                   return true;
                 }});
  for (void*& entry : cache) entry = MustAllocate(*allocator, KiB(4));
  EXPECT_TRUE(allocator->Allocate(KiB(4)).ok());
  EXPECT_EQ(cache.size(), 1);
}

TEST(FailureTest, TheHookForTheFirstFailureIsCalledOnce) {
  int calls = 0;
  const auto allocator = MustCreate(
      "limit=4K", {.on_first_failure = [&](const State&) { ++calls; }});
  EXPECT_FALSE(allocator->Allocate(KiB(8)).ok());
  EXPECT_FALSE(allocator->Allocate(KiB(8)).ok());
  EXPECT_EQ(calls, 1);
}

TEST(WatcherTest, OneThatUsesAnotherAllocatorLeavesItsOwnLocked) {
  const auto outer = MustCreate("keep_free=0,shards=1");
  const auto inner = MustCreate("");
  void* small = MustAllocate(*outer, 256);
  void* large = MustAllocate(*outer, MiB(64));
  MustFree(*inner, MustAllocate(*inner, 256));
  std::atomic<bool> got_in = false;
  std::jthread second;
  outer->WatchMemory([&](uintptr_t, size_t, MemoryChange change, Pool) {
    if (change != MemoryChange::kReleased) return;
    MustFree(*inner, MustAllocate(*inner, 256));
    second = std::jthread([&] { got_in = outer->Find(small).ok(); });
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    EXPECT_FALSE(got_in);
  });
  MustFree(*outer, large);
  second.join();
  EXPECT_TRUE(got_in);
}

TEST(FailureTest, AnErrorIsKnownByItsCodeAndNotItsWords) {
  EXPECT_EQ(ErrorOf(absl::NotFoundError("double free: a.csv")), Error::kOther);
  EXPECT_EQ(ErrorOf(MakeError(Error::kOther, "out of memory: ")),
            Error::kOther);
  EXPECT_EQ(ErrorOf(MakeError(Error::kBadAlignment, "")), Error::kBadAlignment);
}

TEST(FailureTest, ACallbackThatFreesNothingIsNotAskedAgain) {
  std::unique_ptr<Allocator> allocator;
  int calls = 0;
  allocator = MustCreate("limit=4K", {.on_pressure = [&](size_t bytes) {
                           ++calls;
                           return !allocator->Allocate(bytes).ok();
                         }});
  MustAllocate(*allocator, KiB(4));
  EXPECT_FALSE(allocator->Allocate(1).ok());
  EXPECT_EQ(calls, 1);
}

TEST(FailureTest, AFailureWithinTheFailureHookDoesNotCallItAgain) {
  std::unique_ptr<Allocator> allocator;
  int calls = 0;
  allocator = MustCreate("limit=4K", {.on_failure = [&](const State&) {
                           calls += !allocator->Allocate(KiB(8)).ok();
                         }});
  EXPECT_FALSE(allocator->Allocate(KiB(8)).ok());
  EXPECT_EQ(calls, 1);
}

TEST(FailureTest, NamesAnAlignmentOrAPageSizeThatIsToBlame) {
  const auto fixed = MustCreate("limit=1M,growth=fixed");
  MustAllocate(*fixed, 1);
  EXPECT_THAT(fixed->Allocate(256, MiB(2)).status().message(),
              HasSubstr("at an alignment of 2.00 MiB"));
  EXPECT_THAT(MustCreate("limit=3000")->Allocate(1).status().message(),
              HasSubstr("less than one page of 4.00 KiB"));
}

TEST(FailureTest, AWaitingRequestGetsWhatAnotherThreadFrees) {
  const auto allocator = MustCreate("limit=4K,wait_ms=600000");
  void* all = MustAllocate(*allocator, KiB(4));
  std::thread other([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    MustFree(*allocator, all);
  });
  EXPECT_TRUE(allocator->Allocate(1).ok());
  other.join();
  // This one can never fit, so it does not wait the ten minutes.
  EXPECT_FALSE(allocator->Allocate(KiB(8)).ok());
}

TEST(FailureTest, TheWaitIsBounded) {
  const auto allocator = MustCreate("limit=4K,wait_ms=5");
  MustAllocate(*allocator, KiB(4));
  EXPECT_EQ(ErrorOf(allocator->Allocate(1).status()), Error::kOutOfMemory);
  EXPECT_EQ(allocator->stats().failed_allocations, 1);
}

TEST(FailureTest, AnInteriorPointerErrorNamesItsBuffer) {
  const auto allocator = MustCreate("");
  const OpScope scope("relu\x1b", 1);
  const uintptr_t address = Address(MustAllocate(*allocator, 100));
  EXPECT_THAT(
      allocator->Deallocate(reinterpret_cast<void*>(address + 8)).message(),
      HasSubstr("at offset 8 of buffer 1, made by \"relu\\033\""));
}

#ifdef __SANITIZE_ADDRESS__
TEST(PoisonDeathTest, FreeChunksAndPaddingAreOffLimits) {
  const auto allocator = MustCreate("backing=host,limit=1M");
  volatile char* data = static_cast<char*>(MustAllocate(*allocator, 100));
  data[99] = 1;
  EXPECT_DEATH(data[100] = 1, "use-after-poison");
  EXPECT_DEATH(data[300] = 1, "use-after-poison");
  MustFree(*allocator, const_cast<char*>(data));
  EXPECT_DEATH(data[0] = 1, "use-after-poison");
}
#endif

}  // namespace
}  // namespace bfc::test
