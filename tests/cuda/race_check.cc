// Two streams race for one buffer. Early reuse corrupts what the first copies.
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <thread>

#include "allocator/allocator.h"
#include "allocator/backing/cuda/cuda_abi.h"
#include "allocator/options.h"
#include "gtest/gtest.h"
#include "tests/cuda/gpu.h"

namespace bfc::internal::cuda {
namespace {

constexpr size_t kBytes = 4 << 20;

void Dawdle(void* /*unused*/) {
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

class TwoStreamRace : public testing::TestWithParam<Growth> {
 protected:
  // The pool is full-grown before the race, since growing might make the device
  // wait and so hide it. It holds the copy and `buffers` more.
  void MakePool(size_t buffers) {
    const size_t limit = (buffers + 1) * kBytes;
    allocator_ = NewAllocator({.limit = limit,
                               .backing = BackingKind::kCuda,
                               .growth = GetParam()})
                     .value();
    ASSERT_TRUE(
        allocator_->Deallocate(allocator_->Allocate(limit).value()).ok());
    copy_ = OnDevice(allocator_->Allocate(kBytes).value());
  }

  void* AllocateOn(StreamHandle stream) {
    return allocator_->Allocate({.bytes = kBytes, .stream = AsStream(stream)})
        .value();
  }

  // Fills `buffer` with ones, which the slow stream copies a while later.
  void StartSlowCopy(void* buffer) {
    gpu_.Must(gpu_.MemsetD8Async(OnDevice(buffer), 1, kBytes, slow_));
    gpu_.Must(gpu_.StreamSynchronize(slow_));
    gpu_.Must(gpu_.LaunchHostFunc(slow_, Dawdle, nullptr));
    gpu_.Must(gpu_.MemcpyDtoDAsync(copy_, OnDevice(buffer), kBytes, slow_));
  }

  // Has the fast stream overwrite a new buffer before the slow one is done.
  bool CopySurvives() {
    gpu_.Must(
        gpu_.MemsetD8Async(OnDevice(AllocateOn(fast_)), 2, kBytes, fast_));
    gpu_.Must(gpu_.StreamSynchronize(fast_));
    gpu_.Must(gpu_.StreamSynchronize(slow_));
    return gpu_.Holds(copy_, kBytes, 1);
  }

  Gpu gpu_;
  StreamHandle slow_ = gpu_.NewStream();
  StreamHandle fast_ = gpu_.NewStream();
  std::unique_ptr<Allocator> allocator_;
  DevicePointer copy_ = 0;
};

TEST_P(TwoStreamRace, WithRoomAnotherStreamGetsOtherMemory) {
  MakePool(2);
  void* const buffer = AllocateOn(slow_);
  StartSlowCopy(buffer);
  ASSERT_TRUE(allocator_->Deallocate(buffer).ok());
  EXPECT_TRUE(CopySurvives());
}

TEST_P(TwoStreamRace, WithoutRoomAnotherStreamWaits) {
  MakePool(1);
  void* const buffer = AllocateOn(slow_);
  StartSlowCopy(buffer);
  ASSERT_TRUE(allocator_->Deallocate(buffer).ok());
  EXPECT_TRUE(CopySurvives());
}

TEST_P(TwoStreamRace, ABuffersOwnStreamWaitsForARecordedOne) {
  MakePool(1);
  void* const buffer = AllocateOn(fast_);
  StartSlowCopy(buffer);
  ASSERT_TRUE(allocator_->RecordStream(buffer, AsStream(slow_)).ok());
  ASSERT_TRUE(allocator_->Deallocate(buffer).ok());
  EXPECT_TRUE(CopySurvives());
}

// If this fails, the others show nothing.
TEST_P(TwoStreamRace, ControlAStreamThatWasNotRecordedIsCorrupted) {
  MakePool(1);
  void* const buffer = AllocateOn(fast_);
  StartSlowCopy(buffer);
  ASSERT_TRUE(allocator_->Deallocate(buffer).ok());
  EXPECT_FALSE(CopySurvives());
}

INSTANTIATE_TEST_SUITE_P(Cuda, TwoStreamRace,
                         testing::Values(Growth::kFixed, Growth::kRegions,
                                         Growth::kPaged),
                         [](const auto& info) {
                           return std::string(GrowthName(info.param));
                         });

}  // namespace
}  // namespace bfc::internal::cuda
