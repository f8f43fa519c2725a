#include "bfc/onnxruntime.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "examples/runtimes/small_model.h"

namespace bfc::c {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// The size of the second convolution's output, for one image.
constexpr uint64_t kActivationBytes = 32 * 28 * 28 * sizeof(float);

class OnnxRuntimeTest : public testing::Test {
 protected:
  Ort::Session NewSession(bool on_bfc) {
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(2);
    if (on_bfc) OnnxRuntimeAllocator::Enable(options);
    return {env_, small_model::Build(), options};
  }

  Ort::Env env_{ORT_LOGGING_LEVEL_FATAL};
  Ort::Session stock_ = NewSession(/*on_bfc=*/false);
  Allocator allocator_{"limit=32MiB"};
  std::optional<OnnxRuntimeAllocator> registration_{std::in_place, env_,
                                                    allocator_};
};

TEST_F(OnnxRuntimeTest, OutputsAreTheSameAndTheMemoryWasOurs) {
  {
    Ort::Session session = NewSession(/*on_bfc=*/true);
    // A repeated shape takes ONNX Runtime's planned, single-block path.
    for (const int batch : {1, 16, 16, 3}) {
      allocator_.ResetPeaks();
      const std::vector<float> scores = small_model::Run(session, batch);
      EXPECT_EQ(scores, small_model::Run(stock_, batch));
      EXPECT_NE(scores[0], scores[1]);
      EXPECT_GE(allocator_.stats().peak_bytes_in_use, batch * kActivationBytes);
    }
  }
  EXPECT_EQ(allocator_.stats().bytes_in_use, 0);
}

TEST_F(OnnxRuntimeTest, OtherSessionsKeepTheirArena) {
  Ort::Session not_enabled = NewSession(/*on_bfc=*/false);
  small_model::Run(not_enabled, 1);
  registration_.reset();
  Ort::Session too_late = NewSession(/*on_bfc=*/true);
  small_model::Run(too_late, 1);
  EXPECT_EQ(allocator_.stats().allocations, 0);
}

TEST_F(OnnxRuntimeTest, RunningOutIsAnErrorThatExplainsAndTheSessionGoesOn) {
  Ort::Session session = NewSession(/*on_bfc=*/true);
  const uint64_t weight_bytes = allocator_.stats().bytes_in_use;
  EXPECT_THAT([&] { small_model::Run(session, 400); },
              ThrowsMessage<Ort::Exception>(HasSubstr("out of memory")));
  EXPECT_EQ(allocator_.stats().bytes_in_use, weight_bytes);
  EXPECT_EQ(small_model::Run(session, 2), small_model::Run(stock_, 2));
}

TEST_F(OnnxRuntimeTest, ThreadsShareASession) {
  Ort::Session session = NewSession(/*on_bfc=*/true);
  const std::vector<float> expected = small_model::Run(stock_, 2);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int run = 0; run < 10; ++run) {
        EXPECT_EQ(small_model::Run(session, 2), expected);
      }
    });
  }
}

TEST_F(OnnxRuntimeTest, ItsStatisticsAreOurs) {
  const Ort::Session session = NewSession(/*on_bfc=*/true);
  const auto stats =
      Ort::Allocator(session, registration_->Info(&*registration_))
          .GetStats()
          .GetKeyValuePairs();
  EXPECT_EQ(stats.at("Limit"), std::to_string(32 << 20));
  EXPECT_EQ(stats.at("InUse"), std::to_string(allocator_.stats().bytes_in_use));
}

TEST_F(OnnxRuntimeTest, MemoryThatTheCpuCannotReachIsRefused) {
  EXPECT_THROW(OnnxRuntimeAllocator(env_, Allocator("backing=simulated")),
               std::invalid_argument);
}

TEST_F(OnnxRuntimeTest, ASecondRegistrationIsRefusedAndTheFirstStays) {
  EXPECT_THROW(OnnxRuntimeAllocator(env_, Allocator()), Ort::Exception);
  NewSession(/*on_bfc=*/true);
  EXPECT_GT(allocator_.stats().allocations, 0);
}

}  // namespace
}  // namespace bfc::c
