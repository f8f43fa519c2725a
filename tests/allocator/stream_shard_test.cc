// Streams, each of which has a shard of its own.
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "allocator/error.h"
#include "gtest/gtest.h"
#include "tests/allocator/strict_device.h"
#include "tests/allocator/support.h"

namespace bfc::test {
namespace {

constexpr Stream kCompute{16};
constexpr Stream kCopy{32};

class StreamShardTest : public testing::Test {
 protected:
  ~StreamShardTest() override {
    EXPECT_EQ(Audit(*allocator_), "");
    allocator_.reset();
    EXPECT_EQ(device_.faults, std::vector<std::string>());
  }

  void Create(const std::string& options) {
    allocator_ = MustCreate(options, device_.AsHooks());
  }
  // A buffer that `stream` has unfinished work on.
  void* Busy(Stream stream, size_t bytes) {
    void* pointer =
        MustAllocate(*allocator_, {.bytes = bytes, .stream = stream});
    device_.Enqueue(stream);
    return pointer;
  }

  StrictDevice device_;
  std::unique_ptr<Allocator> allocator_ =
      MustCreate("limit=32K", device_.AsHooks());
};

TEST_F(StreamShardTest, ARepeatedStepAsksNothingOfTheDevice) {
  for (const std::string growth : {"paged", "regions", "fixed"}) {
    Create("limit=1G,growth=" + growth);
    const auto step = [&] {
      for (uintptr_t stream = 0; stream < 8; ++stream) {
        void* first = Busy(Stream{stream}, MiB(3));
        void* second = Busy(Stream{stream}, 1000);
        MustFree(*allocator_, first);
        EXPECT_TRUE(
            allocator_->DeallocateOnStream(second, Stream{stream}).ok());
      }
    };
    step();
    const int calls = device_.calls + device_.stream_calls;
    step();
    std::thread(step).join();
    step();
    EXPECT_EQ(device_.calls + device_.stream_calls, calls) << growth;
  }
}

TEST_F(StreamShardTest, OneStreamIsPlacedAsNoStreamIs) {
  for (const std::string growth : {"paged,page_size=64K", "regions", "fixed"}) {
    Create("limit=6M,growth=" + growth);
    const auto plain = MustCreate("limit=6M,growth=" + growth);
    std::mt19937 random(1);
    std::vector<std::pair<void*, void*>> live(48);
    for (int turn = 0; turn < 4000; ++turn) {
      auto& [ours, theirs] = live[random() % live.size()];
      MustFree(*allocator_, ours);
      MustFree(*plain, theirs);
      const size_t bytes = 1 + random() % (size_t{1} << (10 + random() % 12));
      ours = allocator_->Allocate({.bytes = bytes, .stream = kCompute})
                 .value_or(nullptr);
      theirs = plain->Allocate(bytes).value_or(nullptr);
      ASSERT_EQ(ours, theirs) << growth << " " << turn;
    }
    EXPECT_GT(plain->stats().failed_allocations, 0);
  }
}

TEST_F(StreamShardTest, WhatIsFreedShowsAsPendingUntilTheDeviceIsWaitedFor) {
  void* buffer = Busy(kCompute, KiB(1));
  Busy(kCompute, KiB(1));
  MustFree(*allocator_, buffer);
  EXPECT_EQ(allocator_->stats().pending_bytes, KiB(1));
  EXPECT_NE(allocator_->Snapshot().chunks[0].freed_at_count, 0);
  EXPECT_NE(Busy(kCopy, KiB(1)), buffer);
  EXPECT_NE(MustAllocate(*allocator_, KiB(1)), buffer);
  allocator_->Trim();
  EXPECT_EQ(allocator_->stats().pending_bytes, 0);
}

TEST_F(StreamShardTest, ABufferOfADestroyedStreamComesBack) {
  void* own = Busy(kCompute, KiB(16));
  void* shared = Busy(kCompute, KiB(16));
  ASSERT_TRUE(allocator_->RecordStream(shared, kCopy).ok());
  device_.Destroy(kCompute);
  device_.Destroy(kCopy);
  MustFree(*allocator_, own);
  MustFree(*allocator_, shared);
  Busy(Stream{48}, KiB(32));
  EXPECT_EQ(device_.waits, 1);
}

TEST_F(StreamShardTest, ASharedBufferWaitsForAnEventFromItsStreamsNextCall) {
  void* buffer = Busy(kCompute, KiB(4));
  ASSERT_TRUE(allocator_->RecordStream(buffer, kCopy).ok());
  device_.Enqueue(kCopy);
  MustFree(*allocator_, buffer);
  ASSERT_TRUE(allocator_->RecordStream(nullptr, kCopy).ok());
  EXPECT_NE(Busy(kCompute, KiB(4)), buffer);
  device_.Finish(kCopy);
  EXPECT_EQ(Busy(kCompute, KiB(4)), buffer);
  EXPECT_EQ(device_.waits, 0);
}

TEST_F(StreamShardTest, AStreamIsPutBehindAnotherRatherThanWaitedFor) {
  device_.orders_streams = true;
  void* all = Busy(kCompute, KiB(32));
  MustFree(*allocator_, all);
  EXPECT_EQ(Busy(kCopy, KiB(32)), all);
  EXPECT_EQ(device_.waits, 0);
  EXPECT_TRUE(device_.IsBehind(kCopy, kCompute, 1));
}

// As a host callback does. Its free touches the hole that is being waited for.
TEST_F(StreamShardTest, OthersCanCallWhileARequestWaits) {
  void* large = Busy(kCompute, KiB(24));
  void* small = Busy(kCompute, KiB(8));
  MustFree(*allocator_, large);
  device_.while_waiting = [&] {
    std::jthread([&] {
      device_.Enqueue(kCompute);
      MustFree(*allocator_, std::exchange(small, nullptr));
      EXPECT_EQ(Audit(allocator_->Snapshot()), "");
    });
  };
  Busy(kCopy, KiB(24));
  EXPECT_EQ(device_.waits, 1);
  EXPECT_EQ(allocator_->stats().pending_bytes, KiB(8));
  device_.while_waiting = [] {};
}

TEST_F(StreamShardTest, AFaultOfTheDeviceIsNotALackOfMemory) {
  device_.fault = "illegal address";
  device_.refuse = [] { return true; };
  const absl::Status status = allocator_->Allocate(1).status();
  EXPECT_EQ(ErrorOf(status), Error::kOther);
  EXPECT_EQ(status.message(), "illegal address");
}

TEST_F(StreamShardTest, KeepFreeWaitsBeforeItGivesPagesBack) {
  Create("keep_free=4M");
  void* buffer = Busy(kCompute, MiB(20));
  device_.on_loss = [&](uintptr_t, size_t) {
    EXPECT_TRUE(device_.Finished(kCompute, 1));
  };
  MustFree(*allocator_, buffer);
  EXPECT_EQ(allocator_->stats().pool_bytes, MiB(4));
}

TEST_F(StreamShardTest, WhatIsFreedWithNoStreamReachesNoStreamEarly) {
  for (const std::string growth : {"paged", "regions", "fixed"}) {
    Create("limit=32K,growth=" + growth);
    void* all = MustAllocate(*allocator_, KiB(32));
    const uint64_t piece = device_.Enqueue(kCompute);
    MustFree(*allocator_, all);
    Busy(kCopy, KiB(32));
    EXPECT_TRUE(device_.IsBehind(kCopy, kCompute, piece)) << growth;
  }
}

TEST_F(StreamShardTest, ALongIdleStreamGivesUpItsPagesWhenAnotherGrows) {
  Create("");
  MustFree(*allocator_, Busy(kCopy, GiB(1)));
  Busy(kCompute, MiB(2));
  Busy(kCompute, MiB(2));
  EXPECT_EQ(allocator_->stats().pool_bytes, GiB(1) + MiB(4));
  for (int turn = 0; turn < 3000; ++turn)
    MustFree(*allocator_, Busy(kCompute, MiB(2)));
  Busy(kCompute, MiB(4));
  EXPECT_EQ(allocator_->stats().pool_bytes, MiB(8));
  EXPECT_TRUE(device_.Finished(kCopy, 1));
}

TEST_F(StreamShardTest, AnyNumberOfShortLivedStreamsCanComeAndGo) {
  Create("limit=2M,page_size=4K");
  for (uintptr_t stream = 16; stream < 2000; ++stream) {
    void* buffer = Busy(Stream{stream}, KiB(4));
    device_.Destroy(Stream{stream});
    MustFree(*allocator_, buffer);
  }
  EXPECT_LT(allocator_->stats().metadata_bytes, MiB(16));
}

}  // namespace
}  // namespace bfc::test
