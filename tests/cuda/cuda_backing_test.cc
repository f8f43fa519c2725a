#include "allocator/backing/cuda/cuda_backing.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <thread>

#include "absl/status/statusor.h"
#include "allocator/allocator.h"
#include "allocator/backing/backing.h"
#include "allocator/backing/cuda/cuda_driver.h"
#include "allocator/options.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/cuda/gpu.h"
#include "tests/cuda/stand_in/controls.h"
#include "tests/cuda/work_functions.h"

namespace bfc::internal::cuda {
namespace {

using ::testing::HasSubstr;

constexpr size_t kPage = 2 << 20;
constexpr size_t kDeviceBytes = 32 * kPage;

class CudaBackingTest : public testing::Test {
 protected:
  CudaBackingTest() { stand_in_reset(2, kDeviceBytes, true); }
  ~CudaBackingTest() override { EXPECT_STREQ(stand_in_take_violations(), ""); }

  static absl::StatusOr<std::unique_ptr<Allocator>> Create(const char* text) {
    return NewAllocator(
        ParseOptions(text, {.backing = BackingKind::kCuda}).value());
  }
};

TEST_F(CudaBackingTest, ErrorsNameTheirCause) {
  EXPECT_THAT(Create("backing=cuda:2").status().message(),
              HasSubstr("no CUDA device 2: the driver shows 2"));
  EXPECT_THAT(Create("page_size=4KiB").status().message(),
              HasSubstr("page_size"));
  stand_in_reset(0, 0, true);
  EXPECT_THAT(Create("").status().message(),
              HasSubstr("cuInit failed with CUDA_ERROR_NO_DEVICE"));
}

TEST_F(CudaBackingTest, TheDefaultLimitIsWhatIsFreeOnThatDevice) {
  const auto first = Create("growth=fixed,limit=8MiB").value();
  ASSERT_TRUE(first->Allocate(1).ok());
  EXPECT_EQ(Create("").value()->stats().limit_bytes, kDeviceBytes - 4 * kPage);
  EXPECT_EQ(Create("backing=cuda:1").value()->stats().limit_bytes,
            kDeviceBytes);
}

TEST_F(CudaBackingTest, ADeviceWithoutVirtualMemoryGrowsByRegions) {
  stand_in_reset(1, kDeviceBytes, false);
  const auto allocator = Create("").value();
  EXPECT_EQ(allocator->options().growth, Growth::kRegions);
  EXPECT_TRUE(allocator->Allocate(kPage).ok());
  EXPECT_FALSE(Create("growth=paged").ok());
}

TEST_F(CudaBackingTest, WhatTheDriverReportsAndThenRefusesIsDoneWithout) {
  stand_in_refuse_rdma(true);
  auto allocator = Create("").value();
  EXPECT_EQ(allocator->options().growth, Growth::kPaged);
  EXPECT_TRUE(allocator->Allocate(kPage).ok());
  stand_in_refuse_rdma(false);
  stand_in_refuse_virtual_memory(true);
  allocator = Create("").value();
  EXPECT_EQ(allocator->options().growth, Growth::kRegions);
  EXPECT_TRUE(allocator->Allocate(kPage).ok());
  stand_in_refuse_virtual_memory(false);
}

TEST_F(CudaBackingTest, AHandleHasManyPagesWhileThereIsPlenty) {
  stand_in_reset(1, 2048 * kPage, true);
  const auto allocator = Create("").value();
  const uint64_t probes = stand_in_calls("cuMemCreate");
  void* const hole = allocator->Allocate(1000 * kPage).value();
  ASSERT_TRUE(allocator->Allocate(kPage).ok());
  EXPECT_EQ(stand_in_calls("cuMemCreate") - probes, 101);
  ASSERT_TRUE(allocator->Deallocate(hole).ok());
  EXPECT_TRUE(allocator->Allocate(2033 * kPage).ok());
  EXPECT_GT(allocator->stats().pages_moved, 900);
}

TEST_F(CudaBackingTest, EachThreadsOwnStreamIsAStreamOfItsOwn) {
  const auto allocator = Create("").value();
  const Request request = {.bytes = kPage, .stream = Stream{2}};
  void* const mine = allocator->Allocate(request).value();
  ASSERT_TRUE(allocator->Deallocate(mine).ok());
  std::thread([&] {
    EXPECT_NE(allocator->Allocate(request).value(), mine);
  }).join();
  EXPECT_EQ(allocator->Allocate(request).value(), mine);
}

TEST_F(CudaBackingTest, PagesAreRemappedRatherThanFreed) {
  Gpu gpu;
  const auto allocator = Create("limit=10MiB").value();
  const uint64_t probes = stand_in_calls("cuMemCreate");
  void* const hole = allocator->Allocate(2 * kPage).value();
  ASSERT_TRUE(allocator->Allocate(kPage).ok());
  // Freed with no stream, although the device has yet to write it.
  gpu.Must(gpu.MemsetD8Async(OnDevice(hole), 1, 256, gpu.NewStream()));
  ASSERT_TRUE(allocator->Deallocate(hole).ok());

  const DevicePointer large = OnDevice(allocator->Allocate(4 * kPage).value());
  gpu.Must(gpu.MemsetD8Async(large, 2, 4 * kPage, nullptr));
  EXPECT_TRUE(gpu.Holds(large, 4 * kPage, 2));
  EXPECT_EQ(allocator->stats().pages_moved, 2);
  EXPECT_EQ(stand_in_calls("cuMemCreate") - probes, 5);
  EXPECT_EQ(stand_in_calls("cuMemRelease"), probes);
}

TEST_F(CudaBackingTest, AFullDeviceFailsARequestAndKeepsNothingOfIt) {
  const auto allocator = Create("limit=1GiB").value();
  EXPECT_FALSE(allocator->Allocate(kDeviceBytes + 1).ok());
  EXPECT_EQ(stand_in_used_bytes(), 0);
  EXPECT_TRUE(allocator->Allocate(kDeviceBytes).ok());
}

TEST_F(CudaBackingTest, AnyThreadMayCallAndKeepsItsOwnContext) {
  Gpu gpu;
  const auto allocator = Create("backing=cuda:1").value();
  void* const buffer = allocator->Allocate(kPage).value();
  Context current = nullptr;
  gpu.Must(gpu.CtxGetCurrent(&current));
  Context device_0 = nullptr;
  gpu.Must(gpu.DevicePrimaryCtxRetain(&device_0, 0));
  EXPECT_EQ(current, device_0);

  std::thread([&] {
    EXPECT_TRUE(allocator->DeallocateOnStream(buffer, Stream{0}).ok());
    EXPECT_EQ(allocator->Trim(), kPage);
    gpu.Must(gpu.CtxGetCurrent(&current));
  }).join();
  EXPECT_EQ(current, nullptr);
}

TEST_F(CudaBackingTest, EventsArePooled) {
  const auto backing = NewCudaBacking(0).value();
  StreamEvents& events = *backing->stream_events();
  for (int i = 0; i < 10; ++i) events.Recycle(events.Record(Stream{0}).value());
  EXPECT_EQ(stand_in_calls("cuEventCreate"), 1);
}

TEST_F(CudaBackingTest, ACaptureIsNeitherBrokenNorTakenForFinishedWork) {
  Gpu gpu;
  const auto allocator = Create("").value();
  StreamHandle capturing = gpu.NewStream();
  const Request other = {.bytes = kPage, .stream = AsStream(gpu.NewStream())};
  void* const captured = allocator->Allocate(kPage).value();
  gpu.Must(gpu.StreamBeginCapture(capturing, kCaptureModeGlobal));

  ASSERT_TRUE(
      allocator->DeallocateOnStream(captured, AsStream(capturing)).ok());
  void* const unrelated = allocator->Allocate(other).value();
  EXPECT_NE(unrelated, captured);
  ASSERT_TRUE(allocator->Deallocate(unrelated).ok());
  EXPECT_NE(allocator->Allocate(kPage).value(), captured);

  GraphHandle graph = nullptr;
  gpu.Must(gpu.StreamEndCapture(capturing, &graph));
}

TEST_F(CudaBackingTest, OutlivesTheDriverAtExit) {
  auto allocator = Create("").value();
  const Request request = {.bytes = kPage, .stream = Stream{0}};
  void* const early = allocator->Allocate(request).value();
  void* const late = allocator->Allocate(request).value();
  ASSERT_TRUE(allocator->Deallocate(early).ok());

  stand_in_fail("", 0, UINT64_MAX, static_cast<int>(Result::kDeinitialized));
  EXPECT_TRUE(allocator->Deallocate(late).ok());
  EXPECT_EQ(allocator->Trim(), 2 * kPage);
  EXPECT_FALSE(allocator->Allocate(request).ok());
  allocator.reset();
}

// A job that commits, moves, records, waits and trims, and carries on whatever
// fails. The stand-in sees whether memory that it is given is safe to use.
class FaultyJob {
 public:
  FaultyJob(Allocator& allocator, Gpu& gpu)
      : allocator_(allocator), gpu_(gpu) {}

  void Run(StreamHandle first, StreamHandle second) {
    void* const hole = Write(2 * kPage, first);
    void* const pin = Write(kPage, second);
    EXPECT_TRUE(allocator_.Deallocate(hole).ok());
    void* const large = Write(3 * kPage, second);
    EXPECT_TRUE(allocator_.Deallocate(pin).ok());
    EXPECT_TRUE(allocator_.Deallocate(large).ok());
    allocator_.Trim();
    Write(kPage, first);  // Still live and pending when the allocator dies.
  }

  int refusals() const { return refusals_; }

 private:
  void* Write(size_t bytes, StreamHandle stream) {
    const absl::StatusOr<void*> buffer =
        allocator_.Allocate({.bytes = bytes, .stream = AsStream(stream)});
    if (!buffer.ok()) {
      ++refusals_;
      return nullptr;
    }
    gpu_.MemsetD8Async(OnDevice(*buffer), 1, 256, stream);
    gpu_.MemsetD8Async(OnDevice(*buffer) + bytes - 256, 1, 256, stream);
    return *buffer;
  }

  Allocator& allocator_;
  Gpu& gpu_;
  int refusals_ = 0;
};

class CudaFaultTest : public CudaBackingTest,
                      public testing::WithParamInterface<const char*> {
 protected:
  // Fails `times` calls after the first `skip`. Returns the number of calls.
  uint64_t RunJob(uint64_t skip, uint64_t times) {
    stand_in_reset(1, kDeviceBytes, true);
    Gpu gpu;
    StreamHandle first = gpu.NewStream();
    StreamHandle second = gpu.NewStream();
    const uint64_t calls_before = stand_in_calls("");
    stand_in_fail("", skip, times, static_cast<int>(Result::kUnknown));
    if (const auto allocator = Create(GetParam()); allocator.ok()) {
      FaultyJob job(**allocator, gpu);
      job.Run(first, second);
      EXPECT_TRUE(times > 0 || job.refusals() == 0);
    }
    stand_in_fail("", 0, 0, 0);
    EXPECT_STREQ(stand_in_take_violations(), "");
    return stand_in_calls("") - calls_before;
  }
};

TEST_P(CudaFaultTest, OneFailedCallBreaksNoRuleAndLeaksNoMemory) {
  const uint64_t calls = RunJob(0, 0);
  EXPECT_EQ(stand_in_live_objects(), 0);
  for (uint64_t call = 0; call < calls && !HasFailure(); ++call) {
    SCOPED_TRACE(call);
    RunJob(call, 1);
    EXPECT_EQ(stand_in_used_bytes(), 0);
  }
}

TEST_P(CudaFaultTest, ALongOutageBreaksNoRule) {
  const uint64_t calls = RunJob(0, 0);
  for (uint64_t call = 0; call < calls && !HasFailure(); ++call) {
    SCOPED_TRACE(call);
    for (const uint64_t times : {uint64_t{3}, uint64_t{8}, UINT64_MAX}) {
      RunJob(call, times);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Growths, CudaFaultTest,
                         testing::Values("growth=paged,limit=8MiB",
                                         "growth=regions,limit=16MiB",
                                         "growth=fixed,limit=12MiB"));

}  // namespace
}  // namespace bfc::internal::cuda
