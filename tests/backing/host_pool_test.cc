// The allocator on real memory, as the kernel sees it.
#include <dlfcn.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <future>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/allocator.h"
#include "allocator/backing/buffer_backing.h"
#include "allocator/error.h"
#include "allocator/options.h"
#include "allocator/platform/host_limits.h"
#include "allocator/stats.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/backing/process.h"

namespace bfc {
namespace {

using ::testing::HasSubstr;

constexpr int64_t kMiB = 1 << 20;

absl::StatusOr<std::unique_ptr<Allocator>> Create(std::string_view options,
                                                  Hooks hooks = {}) {
  return internal::NewAllocator(ParseOptions(options).value(),
                                std::move(hooks));
}

// Every byte of a buffer is written at its birth and checked at its death.
class Job {
 public:
  explicit Job(Allocator& allocator) : allocator_(allocator) {
    buffers_.reserve(64);
  }

  // Leaves holes of `unit` between survivors, then needs larger buffers. At
  // most 20 units are alive at once, but they span 28.
  void Step(size_t unit) {
    for (int i = 0; i < 16; ++i) Allocate(unit);
    for (size_t i = 0; i < 8; ++i) Free(i);
    for (int i = 0; i < 4; ++i) Allocate(3 * unit);
    if (watch_resident) {
      peak_resident = std::max(peak_resident, StatusBytes("RssAnon"));
    }
    while (!buffers_.empty()) Free(0);
  }

  void Allocate(size_t bytes) {
    auto* const data = static_cast<char*>(allocator_.Allocate(bytes).value());
    next_fill_ = next_fill_ % 100 + 1;
    std::memset(data, next_fill_, bytes);
    buffers_.push_back({{data, bytes}, next_fill_});
  }

  void Free(size_t index) {
    const auto [data, fill] = buffers_[index];
    EXPECT_EQ(data[0], fill);
    EXPECT_EQ(std::memcmp(data.data(), data.data() + 1, data.size() - 1), 0);
    EXPECT_TRUE(allocator_.Deallocate(data.data()).ok());
    buffers_.erase(buffers_.begin() + index);
  }

  bool watch_resident = false;
  int64_t peak_resident = 0;

 private:
  Allocator& allocator_;
  std::vector<std::pair<std::span<char>, char>> buffers_;
  char next_fill_ = 0;
};

TEST(HostPoolTest, TheDefaultLimitIsTheMachinesOrTheContainers) {
  const uint64_t limit = Create("").value()->stats().limit_bytes;
  // The kernel's own account, by another road than the allocator takes.
  std::string key;
  uint64_t machine_kib = 0;
  std::ifstream("/proc/meminfo") >> key >> machine_kib;
  ASSERT_EQ(key, "MemTotal:");
  EXPECT_THAT(limit, testing::AnyOf(machine_kib << 10,
                                    internal::CgroupMemoryLimit().value_or(0)));
  EXPECT_LE(limit, internal::CgroupMemoryLimit().value_or(UINT64_MAX));
}

TEST(HostPoolTest, WithNoLimitARequestThatTheKernelWouldKillForFails) {
  if (kSanitized) GTEST_SKIP();
  // So that there is a size between what is available and the default limit.
  const auto rest_of_program = Create("").value();
  Job(*rest_of_program).Allocate(512 * kMiB);
  const uint64_t available = internal::AvailableMemory().Read().value();
  const auto allocator = Create("").value();
  EXPECT_EQ(ErrorOf(allocator->Allocate(available + 500 * kMiB).status()),
            Error::kOutOfMemory);
  EXPECT_TRUE(allocator->Allocate(available / 8).ok());
}

TEST(HostPoolTest, AQuietProcessGivesItsIdlePagesBack) {
  const auto allocator = Create("").value();
  ASSERT_TRUE(
      allocator->Deallocate(allocator->Allocate(100 * kMiB).value()).ok());

  std::promise<void> released;
  allocator->WatchMemory([&](uintptr_t, size_t, MemoryChange change, Pool) {
    if (change == MemoryChange::kReleased) released.set_value();
  });
  released.get_future().wait();
  EXPECT_EQ(allocator->stats().pool_bytes, 0);
}

TEST(HostPoolTest, UnderUlimitManyShardsLeaveTheProgramItsAddresses) {
  if (kSanitized) GTEST_SKIP();
  const int64_t before = StatusBytes("VmSize");
  const ScopedLimit limit(RLIMIT_AS, before + 16384 * kMiB);
  const auto allocator = Create("").value();
  for (int count = 0; count < 8; ++count) {
    ASSERT_TRUE(
        allocator
            ->Allocate({.bytes = kMiB, .pool = allocator->CreatePool().value()})
            .ok());
  }
  EXPECT_LT(StatusBytes("VmSize") - before, 1024 * kMiB);
}

TEST(HostPoolTest, ZeroedMemoryThatIsNewIsNotWrittenTo) {
  if (kSanitized) GTEST_SKIP();
  for (const char* options : {"", "growth=regions"}) {
    const auto allocator = Create(options).value();
    const int64_t before = StatusBytes("RssAnon");
    ASSERT_TRUE(
        allocator->Allocate({.bytes = 500 * kMiB, .zeroed = true}).ok());
    EXPECT_LT(StatusBytes("RssAnon") - before, 4 * kMiB) << options;
  }
}

TEST(HostPoolTest, AtATightLimitContentsSurviveAndTheKernelAgrees) {
  const int64_t before = StatusBytes("RssAnon");
  const auto allocator = Create("limit=180MiB").value();
  Job job(*allocator);
  job.watch_resident = true;
  for (int step = 0; step < 4; ++step) {
    const uint64_t moved = allocator->stats().pages_moved;
    job.Step(8 * kMiB - 1000 * step);
    EXPECT_GT(allocator->stats().pages_moved, moved);
  }
  allocator->Trim();
  EXPECT_EQ(allocator->stats().pool_bytes, 0);
  if (kSanitized) return;
  EXPECT_NEAR(job.peak_resident - before, 180 * kMiB, 8 * kMiB);
  EXPECT_LT(StatusBytes("RssAnon") - before, 8 * kMiB);
}

TEST(HostPoolTest, SmallPoolsStaySmall) {
  if (kSanitized) GTEST_SKIP();
  for (const char* options :
       {"limit=32MiB", "growth=regions", "growth=fixed,limit=2MiB"}) {
    const int64_t before = StatusBytes("RssAnon");
    std::vector<std::unique_ptr<Allocator>> pools;
    for (int i = 0; i < 32; ++i) {
      Job(*pools.emplace_back(Create(options).value())).Allocate(1000);
    }
    EXPECT_LT(StatusBytes("RssAnon") - before, 4 * kMiB) << options;
  }
}

TEST(HostPoolTest, ARepeatedStepMakesNoSystemCall) {
  if (kSanitized) GTEST_SKIP();
  const auto child = [](const char* options, bool trim) {
    const auto allocator = Create(options).value();
    Job job(*allocator);
    job.Step(kMiB);
    ForbidSystemCalls();
    for (int step = 0; step < 3; ++step) job.Step(kMiB);
    if (trim) allocator->Trim();
    _exit(testing::Test::HasFailure());
  };
  EXPECT_EXIT(child("", false), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(child("limit=32MiB", false), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(child("", true), testing::KilledBySignal(SIGSYS), "");
}

TEST(HostPoolTest, MappingsStayFewOverALongRunAtTheLimit) {
  const int64_t before = MappingCount();
  const auto allocator = Create("limit=512MiB,page_size=16KiB").value();
  std::mt19937 random(1);
  std::vector<void*> live;
  for (int round = 0; round < 10; ++round) {
    const uint64_t moved = allocator->stats().pages_moved;
    const size_t largest = round % 2 == 0 ? kMiB / 4 : kMiB;
    for (int i = 0; i < 10000; ++i) {
      const auto buffer = allocator->Allocate(1 + random() % largest);
      if (buffer.ok()) {
        live.push_back(*buffer);
        continue;
      }
      std::ranges::shuffle(live, random);
      for (size_t frees = live.size() / 4; frees > 0; --frees) {
        ASSERT_TRUE(allocator->Deallocate(live.back()).ok());
        live.pop_back();
      }
    }
    EXPECT_GT(allocator->stats().pages_moved, moved) << round;
    ASSERT_LT(MappingCount(), before + internal::MaxMapCount() / 8);
  }
  for (void* buffer : live) ASSERT_TRUE(allocator->Deallocate(buffer).ok());
  allocator->Trim();
  if (!kSanitized) {
    EXPECT_LT(MappingCount(), before + 16);
  }
}

TEST(HostPoolTest, UnderUlimitARequestFailsAndThePoolCarriesOn) {
  if (kSanitized) GTEST_SKIP();
  for (const auto& [resource, usage] :
       {std::pair(RLIMIT_AS, "VmSize"), std::pair(RLIMIT_DATA, "VmData")}) {
    for (const char* options : {"limit=8GiB", "limit=8GiB,growth=regions"}) {
      SCOPED_TRACE(testing::Message() << usage << " " << options);
      const ScopedLimit limit(resource, StatusBytes(usage) + 256 * kMiB);
      const auto allocator = Create(options).value();
      Job job(*allocator);
      job.Allocate(16 * kMiB);

      const absl::Status refused = allocator->Allocate(512 * kMiB).status();
      EXPECT_EQ(ErrorOf(refused), Error::kOutOfMemory);
      EXPECT_THAT(refused.message(), HasSubstr("refused more memory"));
      EXPECT_EQ(allocator->stats().pool_bytes, 16 * kMiB);
      job.Free(0);
      job.Step(kMiB);
      EXPECT_TRUE(allocator->Allocate(200 * kMiB).ok());
    }
  }
}

TEST(BufferPoolTest, AllOfTheCallersBufferCanBeUsed) {
  std::vector<char> memory(8 * kMiB + 256);
  const std::span<char> buffer = std::span(memory).subspan(1);
  for (const char* options : {"", "growth=fixed", "policy=tensorflow"}) {
    SCOPED_TRACE(options);
    const auto allocator =
        Create(options, {NewBufferBacking(buffer.data(), buffer.size())})
            .value();
    Job(*allocator).Step(kMiB / 8);
    allocator->Trim();
    void* const all = allocator->Allocate(8 * kMiB).value();
    EXPECT_THAT(static_cast<char*>(all) - buffer.data(),
                testing::AllOf(testing::Ge(0), testing::Lt(256)));
    EXPECT_FALSE(allocator->Allocate(1).ok());
  }
  EXPECT_THAT(
      Create("", {NewBufferBacking(buffer.data(), 100)}).status().message(),
      HasSubstr("the backing has no memory"));
}

TEST(CudaPoolTest, WithNoDriverTheErrorSaysSo) {
  if (dlopen("libcuda.so.1", RTLD_LAZY) != nullptr) {
    GTEST_SKIP() << "this machine has a CUDA driver";
  }
  EXPECT_THAT(Create("backing=cuda").status().message(),
              HasSubstr("no CUDA driver (libcuda.so.1: "));
}

}  // namespace
}  // namespace bfc
