// PyTorch's pluggable CUDA allocator, called as PyTorch calls it, on the
// stand-in driver. A device keeps its allocator, so each test takes another.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bfc/bfc.h"
#include "bfc/torch_cuda.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/cuda/stand_in/controls.h"

extern "C" {
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxPushCurrent_v2(void* context);
int cuStreamCreate(void** stream, unsigned flags);
int cuStreamBeginCapture_v2(void* stream, int mode);
int cuStreamEndCapture(void* stream, void** graph);
int cuMemsetD8Async(void* to, unsigned char value, size_t bytes, void* stream);
}

namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr size_t kMiB = size_t{1} << 20;
constexpr int kDevices = 100;

class TorchCudaTest : public testing::Test {
 protected:
  static void SetUpTestSuite() { stand_in_reset(kDevices, 64 * kMiB, true); }

  void SetUp() override {
    static int next_device = 0;
    device_ = next_device++;
    void* context = nullptr;
    ASSERT_EQ(cuInit(0), 0);
    ASSERT_EQ(cuDevicePrimaryCtxRetain(&context, device_), 0);
    ASSERT_EQ(cuCtxPushCurrent_v2(context), 0);
    ASSERT_EQ(cuStreamCreate(&own_, 1), 0);
    ASSERT_EQ(cuStreamCreate(&other_, 1), 0);
  }

  void TearDown() override { EXPECT_STREQ(stand_in_take_violations(), ""); }

  bfc_allocator* Create() const {
    const std::string options = absl::StrCat("backing=cuda:", device_);
    return bfc_create(options.c_str(), nullptr, 0);
  }

  // Allocates, and queues work on the memory as a kernel would.
  void* Fill(size_t bytes, void* stream) const {
    void* pointer = bfc_torch_alloc(bytes, device_, stream);
    EXPECT_EQ(cuMemsetD8Async(pointer, 1, bytes, stream), 0);
    return pointer;
  }

  int device_ = 0;
  void* own_ = nullptr;
  void* other_ = nullptr;
};

TEST_F(TorchCudaTest, OnlyItsOwnStreamReusesABufferAtOnce) {
  void* first = Fill(kMiB, own_);
  bfc_torch_free(first, kMiB, device_, own_);
  EXPECT_NE(Fill(kMiB, other_), first);
  EXPECT_EQ(Fill(kMiB, own_), first);
}

TEST_F(TorchCudaTest, RecordStreamHoldsABufferUntilThatStreamHasFinished) {
  void* first = bfc_torch_alloc(kMiB, device_, own_);
  ASSERT_EQ(cuMemsetD8Async(first, 1, kMiB, other_), 0);
  bfc_torch_record_stream(first, other_);
  bfc_torch_free(first, kMiB, device_, own_);
  EXPECT_NE(Fill(kMiB, own_), first);
}

TEST_F(TorchCudaTest, PressureWaitsForAnotherStreamsFree) {
  bfc_torch_free(Fill(40 * kMiB, own_), 40 * kMiB, device_, own_);
  EXPECT_NE(Fill(40 * kMiB, other_), nullptr);
}

TEST_F(TorchCudaTest, OutOfMemoryThrowsTheExplanationAndIsSurvived) {
  setenv("BFC_CONF", "limit=8MiB", 1);
  void* held = Fill(6 * kMiB, own_);
  unsetenv("BFC_CONF");
  EXPECT_THAT([&] { bfc_torch_alloc(4 * kMiB, device_, own_); },
              ThrowsMessage<std::runtime_error>(HasSubstr("out of memory")));
  EXPECT_EQ(bfc_last_error(nullptr), BFC_OUT_OF_MEMORY);
  bfc_torch_free(held, 6 * kMiB, device_, own_);
  EXPECT_NE(Fill(4 * kMiB, own_), nullptr);
}

TEST_F(TorchCudaTest, EmptyTensorsAndForeignMemoryAreLetPass) {
  bfc_allocator* allocator = Create();
  ASSERT_EQ(bfc_torch_set_allocator(allocator), BFC_OK);
  EXPECT_EQ(bfc_torch_alloc(0, device_, own_), nullptr);
  bfc_torch_record_stream(nullptr, other_);
  bfc_torch_record_stream(&device_, other_);
  bfc_torch_free(nullptr, 0, device_, own_);
  bfc_stats stats = {.struct_size = sizeof(stats)};
  ASSERT_EQ(bfc_get_stats(allocator, &stats), BFC_OK);
  EXPECT_EQ(stats.allocations + stats.frees + stats.failed_allocations, 0U);
}

TEST_F(TorchCudaTest, EmptyCacheGivesMemoryBackToTheDriver) {
  bfc_torch_empty_cache();
  const uint64_t before = stand_in_used_bytes();
  bfc_torch_free(Fill(8 * kMiB, nullptr), 8 * kMiB, device_, nullptr);
  EXPECT_GT(stand_in_used_bytes(), before);
  bfc_torch_empty_cache();
  EXPECT_EQ(stand_in_used_bytes(), before);
}

TEST_F(TorchCudaTest, TheCaptureHookRefusesWithPyTorchsSignature) {
  using Hook =
      void(int, std::pair<uint64_t, uint64_t>, std::function<bool(void*)>);
  Hook* volatile hook = reinterpret_cast<Hook*>(&bfc_torch_refuse_capture);
  const auto begin = [&] { hook(device_, {0, 1}, [](void*) { return true; }); };
  EXPECT_THAT(begin,
              ThrowsMessage<std::runtime_error>(HasSubstr("graph capture")));
}

TEST_F(TorchCudaTest, AnUnannouncedCaptureGetsNoMemory) {
  bfc_torch_free(Fill(kMiB, own_), kMiB, device_, own_);
  ASSERT_EQ(cuStreamBeginCapture_v2(own_, 0), 0);
  EXPECT_THAT([&] { bfc_torch_alloc(kMiB, device_, own_); },
              ThrowsMessage<std::runtime_error>(HasSubstr("graph capture")));
  void* graph = nullptr;
  ASSERT_EQ(cuStreamEndCapture(own_, &graph), 0);
  EXPECT_NE(Fill(kMiB, own_), nullptr);
}

TEST_F(TorchCudaTest, ADeviceKeepsItsFirstAllocator) {
  bfc_allocator* first = Create();
  bfc_allocator* second = Create();
  bfc_allocator* host = bfc_create("", nullptr, 0);
  EXPECT_EQ(bfc_torch_set_allocator(host), BFC_INVALID_ARGUMENT);
  EXPECT_EQ(bfc_torch_set_allocator(first), BFC_OK);
  EXPECT_EQ(bfc_torch_set_allocator(first), BFC_OK);
  EXPECT_EQ(bfc_torch_set_allocator(second), BFC_INVALID_ARGUMENT);
  bfc_allocation found = {.struct_size = sizeof(found)};
  EXPECT_EQ(bfc_get_allocation(first, Fill(kMiB, own_), &found), BFC_OK);
  bfc_destroy(second);
  bfc_destroy(host);
}

TEST_F(TorchCudaTest, APeerReachesOldPagesAndNewOnes) {
  constexpr int kOwner = 60;
  void* old_page = bfc_torch_alloc(2 * kMiB, kOwner, nullptr);
  EXPECT_NE(cuMemsetD8Async(old_page, 1, 2 * kMiB, own_), 0);
  EXPECT_THAT(stand_in_take_violations(), HasSubstr("access must be set"));

  ASSERT_EQ(bfc_torch_enable_peer_access(device_, kOwner), BFC_OK);
  EXPECT_EQ(cuMemsetD8Async(old_page, 1, 2 * kMiB, own_), 0);
  void* new_pages = bfc_torch_alloc(8 * kMiB, kOwner, nullptr);
  EXPECT_EQ(cuMemsetD8Async(new_pages, 1, 8 * kMiB, own_), 0);
  EXPECT_EQ(bfc_torch_enable_peer_access(-1, kOwner), BFC_INVALID_ARGUMENT);
}

TEST_F(TorchCudaTest, AMissingDeviceThrows) {
  for (const int device : {-1, kDevices, 1000}) {
    EXPECT_THAT(
        [&] { bfc_torch_alloc(1, device, nullptr); },
        ThrowsMessage<std::runtime_error>(HasSubstr(absl::StrCat(device))));
  }
}

}  // namespace
