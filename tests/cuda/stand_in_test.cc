// The stand-in must catch each broken rule, or passing on it shows nothing.
#include <cstddef>
#include <optional>

#include "allocator/backing/cuda/cuda_driver.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/cuda/gpu.h"
#include "tests/cuda/stand_in/controls.h"

namespace bfc::internal::cuda {

extern "C" Result cuCtxRecordEvent(Context context, EventHandle event);

namespace {

using ::testing::HasSubstr;

constexpr size_t kPage = 2 << 20;

// Starts with one handle of two pages, mapped in a range of four.
class StandInTest : public testing::Test {
 protected:
  StandInTest() {
    stand_in_reset(1, 4 * kPage, true);
    gpu_.emplace();
    gpu_->Must(gpu_->MemAddressReserve(&range_, 4 * kPage, 0, 0, 0));
    gpu_->Must(gpu_->MemCreate(&handle_, 2 * kPage, &properties_, 0));
    gpu_->Must(gpu_->MemMap(range_, 2 * kPage, 0, handle_, 0));
  }
  ~StandInTest() override { EXPECT_STREQ(stand_in_take_violations(), ""); }

  StreamHandle StreamWritingTheRange() {
    const AccessDescription access;
    gpu_->Must(gpu_->MemSetAccess(range_, 2 * kPage, &access, 1));
    StreamHandle stream = gpu_->NewStream();
    gpu_->Must(gpu_->MemsetD8Async(range_, 1, 256, stream));
    return stream;
  }

  EventHandle EventAfter(StreamHandle stream) {
    EventHandle event = nullptr;
    gpu_->Must(gpu_->EventCreate(&event, 0));
    gpu_->Must(gpu_->EventRecord(event, stream));
    return event;
  }

  static void ExpectRefused(Result result, const char* rule) {
    EXPECT_FALSE(Ok(result)) << rule;
    EXPECT_THAT(stand_in_take_violations(), HasSubstr(rule));
  }

  std::optional<Gpu> gpu_;
  AllocationProperties properties_;
  DevicePointer range_ = 0;
  MemoryHandle handle_ = 0;
};

TEST_F(StandInTest, EnforcesTheRulesOfMapping) {
  MemoryHandle other = 0;
  ExpectRefused(gpu_->MemCreate(&other, 4096, &properties_, 0), "granularity");
  const auto map_at = [&](size_t offset) {
    return gpu_->MemMap(range_ + offset, 2 * kPage, 0, handle_, 0);
  };
  ExpectRefused(map_at(4096), "granularity");
  ExpectRefused(map_at(kPage), "must be unmapped");
  ExpectRefused(map_at(3 * kPage), "must be reserved");
  ExpectRefused(gpu_->MemUnmap(range_, kPage), "whole mappings");
  ExpectRefused(gpu_->MemAddressFree(range_, 4 * kPage), "must be unmapped");
  ExpectRefused(gpu_->MemAddressFree(range_, kPage), "a reservation's");
}

TEST_F(StandInTest, ChargesForEachHandle) {
  EXPECT_EQ(stand_in_driver_nanoseconds(), 193'000 + 1'500);
  MemoryHandle other = 0;
  gpu_->Must(gpu_->MemCreate(&other, kPage, &properties_, 0));
  gpu_->Must(gpu_->MemMap(range_ + 2 * kPage, kPage, 0, other, 0));
  const AccessDescription access;
  gpu_->Must(gpu_->MemSetAccess(range_, 3 * kPage, &access, 1));
  gpu_->Must(gpu_->MemUnmap(range_, 3 * kPage));
  gpu_->Must(gpu_->MemRelease(other));
  DevicePointer plain = 0;
  gpu_->Must(gpu_->MemAlloc(&plain, kPage));
  gpu_->Must(gpu_->MemFree(plain));
  EXPECT_EQ(stand_in_driver_nanoseconds(),
            2 * (193'000 + 1'500 + 36'000 + 26'000) + 80 + 23'000 + 298'000);
}

TEST_F(StandInTest, RefusesFeaturesThatItReports) {
  stand_in_refuse_rdma(true);
  int reported = 0;
  gpu_->Must(
      gpu_->DeviceGetAttribute(&reported, kAttributeRdmaWithVirtualMemory, 0));
  EXPECT_EQ(reported, 1);
  MemoryHandle other = 0;
  properties_.rdma_capable = 1;
  gpu_->Must(gpu_->MemCreate(&other, kPage, &properties_, 0));
  gpu_->Must(gpu_->MemMap(range_ + 2 * kPage, kPage, 0, other, 0));
  const AccessDescription access;
  EXPECT_EQ(gpu_->MemSetAccess(range_ + 2 * kPage, kPage, &access, 1),
            Result::kUnknown);
  EXPECT_TRUE(Ok(gpu_->MemSetAccess(range_, 2 * kPage, &access, 1)));

  stand_in_refuse_virtual_memory(true);
  EXPECT_EQ(gpu_->MemCreate(&other, kPage, &properties_, 0),
            Result::kNotSupported);
}

TEST_F(StandInTest, MemoryNeedsAMappingAndAccess) {
  ExpectRefused(gpu_->MemsetD8Async(range_, 0, 1, nullptr), "access must");
  ExpectRefused(gpu_->MemsetD8Async(range_ + 2 * kPage, 0, 1, nullptr),
                "must be mapped");
}

TEST_F(StandInTest, MemoryReturnsOnceReleasedAndUnmapped) {
  MemoryHandle other = 0;
  gpu_->Must(gpu_->MemRelease(handle_));
  EXPECT_EQ(gpu_->MemCreate(&other, 3 * kPage, &properties_, 0),
            Result::kOutOfMemory);
  gpu_->Must(gpu_->MemUnmap(range_, 2 * kPage));
  EXPECT_EQ(stand_in_used_bytes(), 0);
}

TEST_F(StandInTest, PendingWorkForbidsUnmapping) {
  StreamHandle stream = StreamWritingTheRange();
  EventHandle event = EventAfter(stream);
  EXPECT_EQ(gpu_->EventQuery(event), Result::kNotReady);
  ExpectRefused(gpu_->MemUnmap(range_, 2 * kPage), "no work may be pending");

  gpu_->Must(gpu_->EventSynchronize(event));
  EXPECT_TRUE(Ok(gpu_->StreamQuery(stream)));
  EXPECT_TRUE(gpu_->Holds(range_, 256, 1));
  EXPECT_TRUE(Ok(gpu_->MemUnmap(range_, 2 * kPage)));
}

TEST_F(StandInTest, ASecondStreamRacesUnlessItWaits) {
  StreamHandle first = StreamWritingTheRange();
  gpu_->Must(gpu_->MemsetD8Async(range_, 2, 1, gpu_->NewStream()));
  EXPECT_THAT(stand_in_take_violations(), HasSubstr("another stream"));

  StreamHandle patient = gpu_->NewStream();
  gpu_->Must(gpu_->StreamWaitEvent(patient, EventAfter(first), 0));
  gpu_->Must(gpu_->MemsetD8Async(range_ + 128, 3, 128, patient));
  gpu_->Must(gpu_->StreamSynchronize(patient));
  EXPECT_TRUE(gpu_->Holds(range_ + 1, 127, 1));
  EXPECT_TRUE(gpu_->Holds(range_ + 128, 128, 3));
}

TEST_F(StandInTest, ADestroyedStreamsWorkGoesOnButItsHandleIsDead) {
  const AccessDescription access;
  gpu_->Must(gpu_->MemSetAccess(range_, 2 * kPage, &access, 1));
  StreamHandle stream = nullptr;
  gpu_->Must(gpu_->StreamCreate(&stream, kStreamNonBlocking));
  gpu_->Must(gpu_->MemsetD8Async(range_, 1, 256, stream));
  gpu_->Must(gpu_->StreamDestroy(stream));
  ExpectRefused(gpu_->StreamSynchronize(stream), "the stream must be live");
  ExpectRefused(gpu_->MemUnmap(range_, 2 * kPage), "no work may be pending");
  gpu_->Must(gpu_->CtxSynchronize());
  EXPECT_TRUE(gpu_->Holds(range_, 256, 1));
}

TEST_F(StandInTest, AContextsEventCoversEveryStream) {
  StreamHandle stream = StreamWritingTheRange();
  EventHandle event = EventAfter(gpu_->NewStream());
  Context context = nullptr;
  gpu_->Must(gpu_->CtxGetCurrent(&context));
  gpu_->Must(cuCtxRecordEvent(context, event));
  EXPECT_EQ(gpu_->EventQuery(event), Result::kNotReady);
  gpu_->Must(gpu_->EventSynchronize(event));
  EXPECT_TRUE(Ok(gpu_->StreamQuery(stream)));
}

TEST_F(StandInTest, FailsTheCallsThatItIsToldTo) {
  stand_in_fail("cuCtxSynchronize", 1, 1, 999);
  EXPECT_EQ(gpu_->CtxSynchronize(), Result::kSuccess);
  EXPECT_EQ(gpu_->StreamQuery(nullptr), Result::kSuccess);
  EXPECT_EQ(gpu_->CtxSynchronize(), Result::kUnknown);
  EXPECT_EQ(gpu_->CtxSynchronize(), Result::kSuccess);
}

}  // namespace
}  // namespace bfc::internal::cuda
