// policy=pytorch through the public interface. tests/pytorch_cuda compares its
// placements with those of PyTorch itself; this has what that cannot reach.
#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "adapters/create.h"
#include "allocator/allocator.h"
#include "allocator/backing/simulated_backing.h"
#include "allocator/error.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/allocator/support.h"

namespace bfc::test {
namespace {

using testing::HasSubstr;

constexpr Stream kMain{16};
constexpr Stream kSide{32};

// Its work is done only when something waits for it.
class LateDevice final : public SimulatedBacking, public StreamEvents {
 public:
  StreamEvents* stream_events() override { return this; }
  std::optional<Event> Record(Stream) override { return Event{++recorded}; }
  bool IsDone(Event event) override { return event <= Event{done}; }
  bool Wait(Event) override { return (done = recorded) != 0; }
  bool Synchronize(Stream) override { return ++synchronized != 0; }
  void Recycle(Event) override {}
  bool SynchronizeAll() override { return ++synchronized != 0; }

  uintptr_t recorded = 0;
  uintptr_t done = 0;
  int synchronized = 0;
};

std::unique_ptr<Allocator> Create(const std::string& options,
                                  Hooks hooks = {}) {
  return MustCreate("policy=pytorch," + options, std::move(hooks));
}

TEST(PyTorchPolicyTest, ASegmentsSizeFollowsItsRequest) {
  const uint64_t cases[][3] = {{1, 512, MiB(2)},
                               {MiB(1), MiB(1), MiB(2)},
                               {MiB(1) + 1, MiB(1) + 512, MiB(20)},
                               {MiB(10) + 1, MiB(10) + 512, MiB(12)},
                               {MiB(11), MiB(12), MiB(12)}};
  for (const auto& [request, block, segment] : cases) {
    const auto allocator = Create("");
    MustAllocate(*allocator, request);
    EXPECT_EQ(allocator->stats().bytes_in_use, block) << request;
    EXPECT_EQ(allocator->stats().pool_bytes, segment) << request;
  }
}

TEST(PyTorchPolicyTest, LargeSegmentsAndPagesTakeTheirSetting) {
  for (const char* growth : {"regions", "paged"}) {
    const auto allocator =
        Create(std::string("large_segment_size_mb=12,growth=") + growth);
    MustAllocate(*allocator, MiB(2));
    EXPECT_EQ(allocator->stats().pool_bytes, MiB(12));
  }
}

TEST(PyTorchPolicyTest, PaddingMayBeGigabytes) {
  const auto allocator = Create("roundup_power2_divisions=2");
  void* buffer = MustAllocate(*allocator, GiB(17));
  EXPECT_EQ(allocator->Find(buffer)->requested_bytes, GiB(17));
  EXPECT_EQ(allocator->Find(buffer)->allocated_bytes, GiB(24));
  MustFree(*allocator, buffer);
  EXPECT_EQ(allocator->stats().requested_bytes, 0);
}

TEST(PyTorchPolicyTest, TheOlderSegmentWinsAfterAnyNumberOfSegments) {
  const auto allocator = Create("");
  void* keeps_the_block_pool = MustAllocate(*allocator, MiB(30));
  for (int i = 0; i < 65'530; ++i) {
    MustFree(*allocator, MustAllocate(*allocator, MiB(10)));
    allocator->Trim();
  }
  std::vector<void*> buffers(10);
  for (void*& buffer : buffers) buffer = MustAllocate(*allocator, MiB(10));
  for (void* buffer : buffers) MustFree(*allocator, buffer);
  for (void* buffer : buffers) {
    EXPECT_EQ(MustAllocate(*allocator, MiB(10)), buffer);
  }
  MustFree(*allocator, keeps_the_block_pool);
}

TEST(PyTorchPolicyTest, ABlockWaitsForTheOtherStreamsThatUsedIt) {
  auto backing = std::make_unique<LateDevice>();
  LateDevice& device = *backing;
  const auto allocator = Create("limit=20MiB", {.backing = std::move(backing)});
  const Request request = {.bytes = MiB(10), .stream = kMain};
  void* shared = MustAllocate(*allocator, request);
  ASSERT_TRUE(allocator->RecordStream(shared, kSide).ok());
  MustFree(*allocator, shared);
  EXPECT_EQ(allocator->stats().pending_bytes, MiB(10));

  void* alone = MustAllocate(*allocator, request);
  EXPECT_NE(alone, shared);
  MustFree(*allocator, alone);
  EXPECT_EQ(device.recorded, 1);
  EXPECT_EQ(MustAllocate(*allocator, request), alone);

  // At the limit it waits, gives the segment back and takes a new one.
  MustAllocate(*allocator, request);
  EXPECT_EQ(device.done, 1);
  EXPECT_EQ(device.synchronized, 1);
  EXPECT_EQ(allocator->stats().pending_bytes, 0);
}

TEST(PyTorchPolicyTest, APrivatePoolKeepsItsMemoryUntilItIsReleased) {
  State failure;
  const auto allocator = Create(
      "limit=30MiB", {.on_failure = [&](const State& at) { failure = at; }});
  const Pool pool = *allocator->CreatePool();
  const Request request = {.bytes = MiB(20), .pool = pool};
  void* buffer = MustAllocate(*allocator, request);
  MustFree(*allocator, buffer);
  EXPECT_EQ(ErrorOf(allocator->Allocate(MiB(20)).status()),
            Error::kOutOfMemory);
  EXPECT_EQ(failure.stated.private_free_bytes->low, MiB(20));
  EXPECT_EQ(failure.stated.usable_hole_bytes->low, 0);

  char* inside = static_cast<char*>(buffer) + MiB(4);
  const Request part = {.bytes = MiB(2), .pool = pool};
  EXPECT_TRUE(allocator->AllocateAt(inside, part).ok());
  EXPECT_FALSE(allocator->AllocateAt(inside, part).ok());
  MustFree(*allocator, inside);

  ASSERT_TRUE(allocator->ReleasePool(pool).ok());
  EXPECT_FALSE(allocator->Allocate(request).ok());
  MustAllocate(*allocator, MiB(20));
}

TEST(PyTorchPolicyTest, MisuseIsNamedAndChangesNothing) {
  const auto allocator = Create("");
  char* buffer = static_cast<char*>(MustAllocate(*allocator, 4096));
  const Stats before = allocator->stats();
  EXPECT_EQ(ErrorOf(allocator->Deallocate(buffer + 256)),
            Error::kInteriorPointer);
  EXPECT_EQ(ErrorOf(allocator->Deallocate(buffer + 4096)), Error::kDoubleFree);
  EXPECT_EQ(ErrorOf(allocator->Deallocate(static_cast<void*>(&buffer))),
            Error::kForeignPointer);
  EXPECT_EQ(ErrorOf(allocator->SetLimit(MiB(1))), Error::kOutOfMemory);
  EXPECT_EQ(allocator->stats(), before);
}

TEST(PyTorchPolicyTest, RefusesOptionsThatPyTorchLacks) {
  for (const char* key : {"growth=fixed", "shards=2", "timestamps=true",
                          "keep_free=0", "max_split_size_mb=1"}) {
    const std::string text = key;
    EXPECT_THAT(CreateAllocator("backing=simulated,policy=pytorch," + text)
                    .status()
                    .message(),
                HasSubstr(text.substr(0, text.find('='))));
  }
}

TEST(PyTorchPolicyTest, ThreadsKeepTheirOwnBytesInHostMemory) {
  for (const char* growth : {"regions", "paged"}) {
    const auto allocator =
        Create(std::string("backing=host,limit=100MiB,growth=") + growth);
    const auto work = [&](int seed) {
      std::mt19937_64 random(seed);
      std::vector<std::pair<char*, size_t>> live(12);
      for (int i = 0; i < 1500; ++i) {
        auto& [buffer, bytes] = live[random() % live.size()];
        if (buffer != nullptr) {
          ASSERT_EQ(buffer[0], seed);
          ASSERT_EQ(buffer[bytes - 1], seed);
          MustFree(*allocator, buffer);
        }
        bytes = 1 + random() % (uint64_t{256} << random() % 17);
        const size_t alignment = size_t{1} << random() % 16;
        buffer = static_cast<char*>(
            allocator->Allocate(bytes, alignment).value_or(nullptr));
        ASSERT_EQ(reinterpret_cast<uintptr_t>(buffer) % alignment, 0);
        if (buffer != nullptr) buffer[0] = buffer[bytes - 1] = seed;
        if (i % 100 == 0) allocator->Trim();
      }
      for (const auto& [buffer, bytes] : live) MustFree(*allocator, buffer);
    };
    std::thread other(work, 1);
    work(2);
    other.join();
    MustAllocate(*allocator, 1);
    EXPECT_EQ(Audit(*allocator), "");
    allocator->Trim();
    EXPECT_EQ(allocator->stats().pool_bytes, MiB(2));
  }
}

}  // namespace
}  // namespace bfc::test
