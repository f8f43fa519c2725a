// Seeded random workloads, compared with a reference and audited at every step.
#include <algorithm>
#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "allocator/error.h"
#include "allocator/state/verdict.h"
#include "gtest/gtest.h"
#include "tests/allocator/reference_allocator.h"
#include "tests/allocator/strict_device.h"
#include "tests/allocator/support.h"

namespace bfc::test {
namespace {

using Random = std::mt19937_64;

// Spread over magnitudes, with many repeats and near misses to make ties.
uint64_t RandomSize(Random& random, int largest_log2) {
  const uint64_t magnitude = uint64_t{1} << (random() % (largest_log2 + 1));
  if (random() % 2 == 0) return magnitude + 256 * (random() % 3);
  return 1 + random() % magnitude;
}

void* TakeAny(Random& random, std::vector<void*>& live) {
  std::swap(live[random() % live.size()], live.back());
  void* pointer = live.back();
  live.pop_back();
  return pointer;
}

ReferenceAllocator::Place PlaceOf(const Allocator& allocator, void* pointer) {
  const Allocation allocation = allocator.Find(pointer).value();
  return {allocation.region, allocation.offset};
}

struct Workload {
  std::string options;
  int largest_log2;
  size_t most_live;
};

class PlacementProperty : public testing::TestWithParam<Workload> {};

TEST_P(PlacementProperty, EqualsTheReference) {
  for (int seed = 0; seed < 3; ++seed) {
    Random random(seed);
    const auto allocator = MustCreate(GetParam().options);
    ReferenceAllocator reference(allocator->options());
    std::vector<void*> live;
    uint64_t in_use = 0;
    uint64_t peak = 0;
    for (int turn = 0; turn < 2500; ++turn) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", turn " << turn);
      // Fills and empties by turns, which leaves many holes.
      const bool filling = turn / 500 % 2 == 0;
      if (!live.empty() && turn % 7 == 0) {
        void* pointer = live[random() % live.size()];
        const uint64_t before = allocator->Find(pointer)->allocated_bytes;
        const uint64_t bytes = 1 + random() % (2 * before);
        const auto expected =
            reference.Resize(PlaceOf(*allocator, pointer), bytes);
        ASSERT_EQ(allocator->Resize(pointer, bytes).ok(), expected.has_value());
        ASSERT_EQ(allocator->Find(pointer)->allocated_bytes,
                  expected.value_or(before));
        peak = std::max(peak, in_use += expected.value_or(before) - before);
      } else if (live.size() >= GetParam().most_live ||
                 (!live.empty() && random() % 4 < (filling ? 1U : 3U))) {
        void* pointer = TakeAny(random, live);
        in_use -= allocator->Find(pointer)->allocated_bytes;
        reference.Free(PlaceOf(*allocator, pointer));
        MustFree(*allocator, pointer);
      } else {
        const uint64_t bytes = RandomSize(random, GetParam().largest_log2);
        const auto expected = reference.Allocate(bytes);
        const auto pointer = allocator->Allocate(bytes);
        ASSERT_EQ(pointer.ok(), expected.has_value());
        if (expected) {
          ASSERT_EQ(PlaceOf(*allocator, *pointer), expected->place);
          ASSERT_EQ(allocator->Find(*pointer)->allocated_bytes, expected->size);
          live.push_back(*pointer);
          peak = std::max(peak, in_use += expected->size);
        }
      }
      ASSERT_EQ(Audit(*allocator), "");
      ASSERT_EQ(allocator->stats().peak_bytes_in_use, peak);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    , PlacementProperty,
    testing::Values(
        Workload{"growth=fixed,limit=8M", 20, 100},
        Workload{"growth=fixed,limit=8M", 11, 400},
        Workload{"growth=regions,limit=40M", 24, 30},
        Workload{"growth=paged", 30, 200},
        Workload{"growth=paged,keep_free=1T", 22, 200},
        Workload{"growth=paged,page_size=4K,keep_free=1M", 20, 200},
        Workload{"policy=tensorflow,growth=fixed,limit=4G", 30, 100},
        Workload{"policy=tensorflow,growth=regions,limit=40M", 23, 100}),
    [](const auto& info) { return std::to_string(info.index); });

TEST(PagedProperty, ServesBestFitWheneverItsPagesAreWithinTheLimit) {
  constexpr uint64_t kPages = 200;
  Random random(1);
  const auto allocator = MustCreate("page_size=4K,limit=800K");
  ReferenceAllocator reference(allocator->options());
  std::vector<void*> live;
  for (int turn = 0; turn < 4000; ++turn) {
    const uint64_t bytes = RandomSize(random, 17);
    ReferenceAllocator next = reference;
    const ReferenceAllocator::Place place = next.Allocate(bytes)->place;
    if (next.PagesTouched(KiB(4), /*set_aside_too=*/true).size() <= kPages) {
      reference = next;
      live.push_back(MustAllocate(*allocator, bytes));
      ASSERT_EQ(PlaceOf(*allocator, live.back()), place);
    } else {
      for (size_t count = live.size() / 2; count > 0; --count) {
        void* pointer = TakeAny(random, live);
        reference.Free(PlaceOf(*allocator, pointer));
        MustFree(*allocator, pointer);
      }
      // Releases one page at most, and empties the cache.
      allocator->Trim(allocator->stats().pool_bytes - 1);
      reference.FlushCache();
    }
    ASSERT_EQ(Audit(*allocator), "");
  }
  EXPECT_GT(allocator->stats().pages_moved, 100);
  allocator->Trim();
  EXPECT_EQ(allocator->stats().pool_bytes,
            reference.PagesTouched(KiB(4)).size() * KiB(4));
}

// Every kind of call at random on a StrictDevice. It remembers which work may
// still touch which bytes, and fails if they are given to anyone who is not
// queued behind that work.
class Exercise {
 public:
  Exercise(const std::string& options, int seed, bool streams)
      : random_(seed), streams_(streams) {
    device.orders_streams = seed % 4 == 3;
    device.tells_available = seed % 4 >= 2;
    device.largest_block = KiB(96);
    allocator_ = MustCreate(options, device.AsHooks());
    device.on_loss = [this](uintptr_t address, size_t bytes) {
      ExpectNoUser(address, bytes, std::nullopt);
    };
  }

  void Run(int turns) {
    for (int turn = 0; turn < turns && !testing::Test::HasFailure(); ++turn) {
      Step();
      ASSERT_EQ(Audit(*allocator_), "") << "turn " << turn;
      ASSERT_EQ(device.held_bytes, allocator_->stats().pool_bytes);
    }
    while (!live_.empty()) Free();
    allocator_->AdvanceSafeFrontier(UINT64_MAX);
    allocator_->Trim();
    EXPECT_EQ(device.held_bytes, 0);
    EXPECT_EQ(device.live_events(), 0);
    allocator_.reset();
    EXPECT_EQ(device.reserved_bytes, 0);
    EXPECT_EQ(device.faults, std::vector<std::string>());
  }

  StrictDevice device;
  int failures = 0;

 private:
  struct Use {
    uintptr_t address;
    size_t bytes;
    Stream stream;
    uint64_t piece;
  };
  struct Freed {
    uintptr_t address;
    size_t bytes;
    uint64_t stamp;
  };

  Stream AnyStream() { return Stream{random_() % 3}; }

  void Step() {
    const uint64_t roll = random_() % 100;
    if (roll < 50 || live_.empty()) {
      Allocate();
    } else if (roll < 88) {
      Free();
    } else if (roll < 92 && streams_) {
      void* pointer = live_[random_() % live_.size()];
      const Stream stream = AnyStream();
      ASSERT_TRUE(allocator_->RecordStream(pointer, stream).ok());
      Enqueue(pointer, stream);
    } else if (roll < 97) {
      device.Finish(AnyStream(), random_() % 20);
      frontier_ =
          std::max(frontier_, random_() % (allocator_->timing_count() + 1));
      allocator_->AdvanceSafeFrontier(frontier_);
    } else if (roll < 99) {
      allocator_->Trim(random_() % MiB(4));
    } else {
      allocator_->SetLimit(MiB(2) + random_() % MiB(6)).IgnoreError();
    }
  }

  void Allocate() {
    Request request{.bytes = RandomSize(random_, 20)};
    if (random_() % 8 == 0) request.alignment = size_t{1} << (random_() % 18);
    if (streams_ && random_() % 4 != 0) request.stream = AnyStream();
    if (allocator_->options().timestamps && random_() % 2 == 0) {
      request.freed_by_count = random_() % (allocator_->timing_count() + 1);
    }
    const absl::StatusOr<void*> pointer = allocator_->Allocate(request);
    if (!pointer.ok()) return ExpectFairFailure(request, pointer.status());

    const uintptr_t address = Address(*pointer);
    EXPECT_EQ(address % std::max<size_t>(request.alignment, 256), 0);
    EXPECT_TRUE(device.Holds(address, request.bytes));
    ExpectNoUser(address, request.bytes, request.stream);
    ExpectOldEnough(address, request);
    live_.push_back(*pointer);
    sizes_[*pointer] = request.bytes;
    if (request.stream) Enqueue(*pointer, *request.stream);
  }

  void Free() {
    void* pointer = TakeAny(random_, live_);
    std::optional<Stream> stream;
    if (streams_ && random_() % 8 == 0)
      Enqueue(pointer, *(stream = AnyStream()));
    const size_t bytes = sizes_.extract(pointer).mapped();
    ASSERT_TRUE((stream ? allocator_->DeallocateOnStream(pointer, *stream)
                        : allocator_->Deallocate(pointer))
                    .ok());
    if (allocator_->options().timestamps) {
      freed_.push_back({Address(pointer), bytes, allocator_->timing_count()});
    }
  }

  void Enqueue(void* pointer, Stream stream) {
    uses_.push_back(
        {Address(pointer), sizes_[pointer], stream, device.Enqueue(stream)});
  }

  static bool Overlaps(const auto& span, uintptr_t address, size_t bytes) {
    return span.address < address + bytes &&
           address < span.address + span.bytes;
  }

  void ExpectNoUser(uintptr_t address, size_t bytes,
                    std::optional<Stream> except) {
    std::erase_if(uses_, [&](const Use& use) {
      return device.Finished(use.stream, use.piece);
    });
    for (const Use& use : uses_) {
      EXPECT_FALSE(Overlaps(use, address, bytes) &&
                   !(except && device.IsBehind(*except, use.stream, use.piece)))
          << "a stream is still using " << address;
    }
    for (const auto& [pointer, size] : sizes_) {
      EXPECT_FALSE(Overlaps(Freed{Address(pointer), size, 0}, address, bytes))
          << address << " is live";
    }
  }

  void ExpectOldEnough(uintptr_t address, const Request& request) {
    std::erase_if(freed_, [&](const Freed& freed) {
      if (freed.stamp < frontier_) return true;
      if (!Overlaps(freed, address, request.bytes)) return false;
      EXPECT_TRUE(request.freed_by_count == 0 ||
                  freed.stamp <= request.freed_by_count);
      return true;
    });
  }

  // No plain request may fail while a chunk that it could have would hold it.
  void ExpectFairFailure(const Request& request, const absl::Status& status) {
    ++failures;
    ASSERT_EQ(ErrorOf(status), Error::kOutOfMemory);
    const Figures figures = allocator_->Snapshot().stated;
    if (request.alignment <= 256 && request.freed_by_count == 0 &&
        !*figures.backing_refused) {
      EXPECT_NE(Judge(figures), Verdict::kFits);
    }
  }

  Random random_;
  const bool streams_;
  std::vector<void*> live_;
  std::map<void*, size_t> sizes_;
  std::vector<Use> uses_;
  std::vector<Freed> freed_;
  uint64_t frontier_ = 0;
  std::unique_ptr<Allocator> allocator_;
};

class SafetyProperty : public testing::TestWithParam<std::string> {};

TEST_P(SafetyProperty, StreamsNeverShareMemoryEarly) {
  int waits = 0;
  for (int seed = 0; seed < 8; ++seed) {
    Exercise exercise(GetParam(), seed, /*streams=*/true);
    exercise.Run(1500);
    waits += exercise.device.waits;
  }
  EXPECT_GT(waits, 0);
}

TEST_P(SafetyProperty, RequestsNeverGetChunksFreedTooRecently) {
  int failures = 0;
  for (int seed = 0; seed < 4; ++seed) {
    Exercise exercise(GetParam() + ",timestamps=true", seed, /*streams=*/false);
    exercise.Run(1500);
    failures += exercise.failures;
  }
  EXPECT_GT(failures, 0);
}

TEST_P(SafetyProperty, SurvivesRefusalsAtRandom) {
  int failures = 0;
  for (int seed = 0; seed < 8; ++seed) {
    Exercise exercise(GetParam(), seed, /*streams=*/seed % 2 == 0);
    exercise.device.capacity = MiB(3);
    exercise.device.refuse = [random = Random(seed)]() mutable {
      return random() % 4 == 0;
    };
    exercise.Run(1000);
    failures += exercise.failures;
  }
  EXPECT_GT(failures, 0);
}

TEST_P(SafetyProperty, SurvivesARefusalAtEachCallInTurn) {
  int calls = 1;
  for (int refused = 0; refused < calls; ++refused) {
    Exercise exercise(GetParam(), 1, /*streams=*/false);
    int call = 0;
    exercise.device.refuse = [&] { return call++ == refused; };
    exercise.Run(120);
    calls = call;
  }
  EXPECT_GT(calls, 0);
}

INSTANTIATE_TEST_SUITE_P(
    , SafetyProperty,
    testing::Values("limit=4M,growth=fixed", "limit=4M,growth=regions",
                    "limit=4M,policy=tensorflow", "limit=4M,page_size=16K",
                    "limit=4M", "limit=4M,page_size=256K,keep_free=1M"),
    [](const auto& info) { return std::to_string(info.index); });

}  // namespace
}  // namespace bfc::test
