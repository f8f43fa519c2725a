// Streams and threads together, on a device whose work finishes late and in any
// order.
#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "tests/allocator/strict_device.h"
#include "tests/allocator/support.h"

namespace bfc::test {
namespace {

// Remembers which work may still touch which bytes. Thread-safe.
class Uses {
 public:
  explicit Uses(StrictDevice& device) : device_(device) {}

  void Enqueue(void* pointer, size_t bytes, Stream stream) {
    const std::lock_guard lock(mutex_);
    uses_.push_back({Address(pointer), bytes, stream, device_.Enqueue(stream)});
  }

  // Any work on these bytes must be ahead of `stream`.
  void ExpectSafe(uintptr_t address, size_t bytes,
                  std::optional<Stream> stream) {
    const std::lock_guard lock(mutex_);
    std::erase_if(uses_, [&](const Use& use) {
      if (device_.Finished(use.stream, use.piece)) return true;
      if (use.address < address + bytes && address < use.address + use.bytes) {
        EXPECT_TRUE(stream && device_.IsBehind(*stream, use.stream, use.piece))
            << address << " is reused early";
      }
      return false;
    });
  }

 private:
  struct Use {
    uintptr_t address;
    size_t bytes;
    Stream stream;
    uint64_t piece;
  };

  StrictDevice& device_;
  std::mutex mutex_;
  std::vector<Use> uses_;
};

class StreamThreadTest
    : public testing::TestWithParam<std::tuple<std::string, int>> {};

TEST_P(StreamThreadTest, NoMemoryIsReusedEarly) {
  const auto& [options, seed] = GetParam();
  StrictDevice device;
  device.tells_available = seed == 0;
  device.capacity = seed == 0 ? MiB(4) : GiB(1);
  device.orders_streams = seed == 2;
  Uses uses(device);
  device.on_loss = [&](uintptr_t address, size_t bytes) {
    uses.ExpectSafe(address, bytes, std::nullopt);
  };
  device.while_waiting = [] { std::this_thread::yield(); };
  const auto allocator = MustCreate("limit=4M," + options, device.AsHooks());
  // Threads swap buffers through these, so many frees are of another's.
  std::array<std::atomic<void*>, 48> slots = {};

  const auto work = [&](int index) {
    std::mt19937 random(100 * seed + index);
    const auto any_stream = [&] { return Stream{random() % 4}; };
    std::optional<Stream> stream;
    for (int turn = 0; turn < 4000; ++turn) {
      // Long enough on one stream to own its shard's lock.
      if (random() % 200 == 0) {
        stream = random() % 5 == 0 ? std::nullopt : std::optional(any_stream());
      }
      if (random() % 30 == 0) device.Finish(any_stream(), random() % 40);
      if (random() % 500 == 0) allocator->Trim(random() % MiB(4));
      if (random() % 500 == 0) {
        ASSERT_EQ(Audit(allocator->Snapshot()), "");
      }
      const size_t bytes = 1 + random() % (size_t{256} << random() % 12);
      void* pointer = allocator->Allocate({.bytes = bytes, .stream = stream})
                          .value_or(nullptr);
      if (pointer == nullptr) continue;
      uses.ExpectSafe(Address(pointer), bytes, stream);
      if (stream) uses.Enqueue(pointer, bytes, *stream);
      if (random() % 16 == 0) {
        const Stream other = any_stream();
        ASSERT_TRUE(allocator->RecordStream(pointer, other).ok());
        uses.Enqueue(pointer, bytes, other);
      }
      MustFree(*allocator, slots[random() % slots.size()].exchange(pointer));
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int index = 0; index < 4; ++index) threads.emplace_back(work, index);
  }

  for (auto& slot : slots) MustFree(*allocator, slot);
  EXPECT_EQ(Audit(*allocator), "");
  allocator->Trim();
  EXPECT_EQ(device.held_bytes, 0);
  EXPECT_EQ(device.live_events(), 0);
  EXPECT_GT(device.waits, 1);
  EXPECT_EQ(device.faults, std::vector<std::string>());
}

INSTANTIATE_TEST_SUITE_P(
    , StreamThreadTest,
    testing::Combine(testing::Values("page_size=64K", "growth=regions",
                                     "growth=fixed",
                                     "page_size=16K,keep_free=1M"),
                     testing::Range(0, 3)),
    [](const auto& info) { return std::to_string(info.index); });

}  // namespace
}  // namespace bfc::test
