// The trace recorder and the memory log.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "allocator/op_scope.h"
#include "dump/formats/read.h"
#include "tensor/memory_log.h"
#include "tensor/trace_recorder.h"
#include "tests/tensor/fixtures.h"

namespace bfc::fixtures {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string NewPath() {
  static int count = 0;
  return absl::StrCat(testing::TempDir(), "events", getpid(), "-", ++count);
}

std::vector<std::string> LinesOf(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

void Churn(Allocator& allocator, int pairs) {
  for (int i = 0; i < pairs; ++i) {
    EXPECT_TRUE(allocator.Deallocate(allocator.Allocate(1 + i).value()).ok());
  }
}

// What bfc's own readers make of the file.
History HistoryIn(const std::string& path) {
  return ReadFile(path).value().histories.at(0);
}

uint64_t PeakLiveBytes(const History& history) {
  uint64_t live = 0;
  uint64_t peak = 0;
  for (const Event& event : history.events) {
    const uint64_t bytes = history.buffers[event.buffer].bytes;
    live += event.kind == Event::Kind::kFree ? -bytes : bytes;
    peak = std::max(peak, live);
  }
  return peak;
}

struct Recording {
  static auto Start(Allocator& allocator, const std::string& path) {
    return TraceRecorder::Start(allocator, path);
  }
};

struct Logging {
  static auto Start(Allocator& allocator, const std::string& path) {
    auto log = MemoryLog::Create(path);
    if (log.ok()) {
      EXPECT_EQ(ErrorText((*log)->Watch(allocator)), "");
    }
    return log;
  }
};

template <typename Kind>
class EventFileTest : public testing::Test {
 protected:
  auto Start() { return Kind::Start(*allocator_, path_).value(); }

  std::shared_ptr<Allocator> allocator_ = MakeAllocator();
  std::string path_ = NewPath();
};
using Kinds = testing::Types<Recording, Logging>;
TYPED_TEST_SUITE(EventFileTest, Kinds);

TYPED_TEST(EventFileTest, ThreadsLeaveAHistoryWithTheAllocatorsOwnPeak) {
  const auto writer = this->Start();
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] { Churn(*this->allocator_, 500); });
    }
  }
  ASSERT_EQ(ErrorText(writer->Close()), "");
  const History history = HistoryIn(this->path_);
  EXPECT_EQ(history.events.size(), 4000);
  EXPECT_EQ(PeakLiveBytes(history),
            this->allocator_->stats().peak_requested_bytes);
}

TYPED_TEST(EventFileTest, ItStopsWhileOtherThreadsAllocate) {
  const auto writer = this->Start();
  Churn(*this->allocator_, 1);
  {
    const std::jthread other([&] { Churn(*this->allocator_, 2000); });
    EXPECT_EQ(ErrorText(writer->Close()), "");
  }
  const size_t events = HistoryIn(this->path_).events.size();
  Churn(*this->allocator_, 1);
  EXPECT_EQ(ErrorText(writer->Close()), "");
  EXPECT_EQ(HistoryIn(this->path_).events.size(), events);
}

TYPED_TEST(EventFileTest, TheDestructorCloses) {
  {
    const auto writer = this->Start();
    Churn(*this->allocator_, 1);
  }
  EXPECT_EQ(HistoryIn(this->path_).events.size(), 2);
}

TYPED_TEST(EventFileTest, AnUnwritablePathIsRefusedAtOnce) {
  const std::string path = this->path_ + "/missing/file";
  EXPECT_THAT(ErrorText(TypeParam::Start(*this->allocator_, path)),
              HasSubstr(path));
}

TYPED_TEST(EventFileTest, AFullDiskIsReportedAndAllocationGoesOn) {
  this->path_ = "/dev/full";
  const auto writer = this->Start();
  Churn(*this->allocator_, 5000);
  EXPECT_THAT(ErrorText(writer->Close()),
              AllOf(HasSubstr("/dev/full"), HasSubstr("No space left")));
  EXPECT_EQ(this->allocator_->stats().frees, 5000);
}

TYPED_TEST(EventFileTest, AFailedWriteLeavesTheOldFile) {
  std::ofstream(this->path_) << "old\n";
  rlimit limit{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &limit), 0);
  const rlimit small = {.rlim_cur = 10'000, .rlim_max = limit.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  const auto writer = this->Start();
  Churn(*this->allocator_, 5000);
  // Space that returns must not hide the gap.
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
  EXPECT_THAT(ErrorText(writer->Close()), HasSubstr(this->path_));
  EXPECT_THAT(LinesOf(this->path_), ElementsAre("old"));
}

TYPED_TEST(EventFileTest, AForkedChildNeitherWritesNorFlushes) {
  auto writer = this->Start();
  Churn(*this->allocator_, 1);
  const pid_t child = fork();
  if (child == 0) {
    Churn(*this->allocator_, 5000);
    const bool closed = writer->Close().ok();
    writer.reset();
    _exit(closed && !testing::Test::HasFailure() ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_FALSE(std::filesystem::exists(this->path_));

  Churn(*this->allocator_, 1);
  ASSERT_EQ(ErrorText(writer->Close()), "");
  EXPECT_EQ(HistoryIn(this->path_).events.size(), 4);
}

TEST(TraceRecorderTest, BusyShardsLeaveTheSamePeakAsTheStatistics) {
  const auto allocator = MakeAllocator();
  const std::string path = NewPath();
  const auto recorder = TraceRecorder::Start(*allocator, path).value();
  {
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] { Churn(*allocator, 20000); });
    }
  }
  ASSERT_EQ(ErrorText(recorder->Close()), "");
  EXPECT_EQ(PeakLiveBytes(HistoryIn(path)),
            allocator->stats().peak_requested_bytes);
}

TEST(TraceRecorderTest, AJobThatIsKilledLeavesItsRowsAndItsFailure) {
  const auto allocator = MakeAllocator();
  const std::string path = NewPath();
  const auto recorder = TraceRecorder::Start(*allocator, path).value();
  Churn(*allocator, 10);
  EXPECT_FALSE(allocator->Allocate(size_t{1} << 50).ok());
  // What is in the file without a Close() is what a kill would leave.
  while (LinesOf(path + ".partial").size() < 22) std::this_thread::yield();
  EXPECT_FALSE(std::filesystem::exists(path));
  const History history = HistoryIn(path + ".partial");
  EXPECT_EQ(history.events.size(), 20);
  EXPECT_TRUE(history.died);
  ASSERT_EQ(ErrorText(recorder->Close()), "");
  EXPECT_FALSE(std::filesystem::exists(path + ".partial"));
}

TEST(TraceRecorderTest, RowsCarryNameStepAlignmentStreamAndThread) {
  const auto allocator = MakeAllocator();
  const std::string path = NewPath();
  const OpScope loading("load", 1);
  void* weights = allocator->Allocate(4096).value();
  const auto recorder = TraceRecorder::Start(*allocator, path).value();
  const OpScope running("conv, 3x3", 3);
  void* output =
      allocator
          ->Allocate({.bytes = 100, .alignment = 1024, .stream = Stream{7}})
          .value();
  std::jthread([&] {
    const OpScope elsewhere("optimizer", 4);
    EXPECT_TRUE(allocator->Deallocate(weights).ok());
  }).join();
  ASSERT_TRUE(allocator->DeallocateOnStream(output, Stream{0}).ok());
  EXPECT_FALSE(allocator->Deallocate(output).ok());
  ASSERT_EQ(ErrorText(recorder->Close()), "");

  EXPECT_THAT(LinesOf(path),
              ElementsAre("op,id,bytes,step,name,alignment,stream,thread",
                          "b,1,4096,,load,,,0",
                          "a,2,100,3,\"conv, 3x3\",1024,7,0",  //
                          "f,1,,4,,,,1",                       //
                          "f,2,,3,,,0,0"));
}

class MemoryLogTest : public testing::Test {
 protected:
  std::vector<std::string> Messages() {
    EXPECT_EQ(ErrorText(log_->Close()), "");
    std::vector<std::string> lines = LinesOf(path_);
    for (std::string& line : lines) {
      constexpr std::string_view kPrefix = "__LOG_MEMORY__ MemoryLog";
      EXPECT_THAT(line, StartsWith(kPrefix));
      line.erase(0, kPrefix.size());
    }
    return lines;
  }

  std::optional<TensorBuffer> cached_;
  void* scratch_ = nullptr;
  std::shared_ptr<Allocator> allocator_ =
      CreateAllocator("limit=8KiB,growth=fixed,name=pool",
                      {.on_pressure =
                           [this](size_t /*bytes*/) {
                             cached_.reset();
                             return allocator_->Deallocate(scratch_).ok();
                           }})
          .value();
  std::string path_ = NewPath();
  std::unique_ptr<MemoryLog> log_ = Logging::Start(*allocator_, path_).value();
};

TEST_F(MemoryLogTest, AnOperatorGivesAllSixMessages) {
  log_->LogStep(7, "train");
  const OpScope scope("conv", 7);
  std::optional tensor = MakeTensor(allocator_, Native({10}, "x"));
  void* raw = allocator_->Allocate(300).value();
  ASSERT_TRUE(allocator_->Deallocate(raw).ok());
  log_->LogOutput(*tensor, 1);
  const std::string description = absl::StrCat(
      "tensor { dtype: DT_FLOAT shape { dim { size: 10 } } "
      "allocation_description { requested_bytes: 40 allocated_bytes: 256 "
      "allocator_name: \"pool\" allocation_id: 1 has_single_reference: true "
      "ptr: ",
      reinterpret_cast<uintptr_t>(tensor->data()), " } } }");
  tensor.reset();

  EXPECT_THAT(
      Messages(),
      ElementsAre(
          R"(Step { step_id: 7 handle: "train" })",
          R"(TensorAllocation { step_id: 7 kernel_name: "conv" )" + description,
          absl::StrCat(R"(RawAllocation { step_id: 7 operation: "conv" )",
                       "num_bytes: 300 ptr: ", reinterpret_cast<uintptr_t>(raw),
                       R"( allocation_id: 2 allocator_name: "pool" })"),
          R"(RawDeallocation { step_id: 7 operation: "conv" )"
          R"(allocation_id: 2 allocator_name: "pool" })",
          R"(TensorOutput { step_id: 7 kernel_name: "conv" index: 1 )" +
              description,
          R"(TensorDeallocation { allocation_id: 1 allocator_name: "pool" })"));
}

TEST_F(MemoryLogTest, AJobThatIsKilledLeavesEveryLine) {
  Churn(*allocator_, 10);
  // What is in the file without a Close() is what a kill would leave.
  EXPECT_EQ(HistoryIn(path_ + ".partial").events.size(), 20);
  EXPECT_FALSE(std::filesystem::exists(path_));
  EXPECT_EQ(Messages().size(), 20);
  EXPECT_FALSE(std::filesystem::exists(path_ + ".partial"));
}

TEST_F(MemoryLogTest, AFreeOnAStreamIsDeferredAndThenFinal) {
  void* raw = allocator_->Allocate(1).value();
  ASSERT_TRUE(allocator_->DeallocateOnStream(raw, Stream{1}).ok());
  const std::string free =
      R"(RawDeallocation { step_id: -6 operation: "Unknown" )"
      R"(allocation_id: 1 allocator_name: "pool")";
  EXPECT_THAT(Messages(), ElementsAre(StartsWith("RawAllocation"),
                                      free + " deferred: true }", free + " }"));
}

TEST_F(MemoryLogTest, FreesUnderPressureKeepTheirKind) {
  cached_ = MakeTensor(allocator_, Native({1024}, "x"));
  scratch_ = allocator_->Allocate(4096).value();
  const TensorBuffer tensor = MakeTensor(allocator_, Native({1024}, "x"));
  EXPECT_THAT(Messages(), ElementsAre(StartsWith("TensorAllocation"),
                                      StartsWith("RawAllocation"),
                                      StartsWith("TensorDeallocation"),
                                      StartsWith("RawDeallocation"),
                                      StartsWith("TensorAllocation")));
}

TEST_F(MemoryLogTest, AnyNameStaysOnOneLineOfValidText) {
  log_->LogStep(1, "a\n\"b\"\xff");
  EXPECT_THAT(Messages(),
              ElementsAre(R"(Step { step_id: 1 handle: "a\n\"b\"\\xff" })"));
}

TEST_F(MemoryLogTest, AllocatorsShareALogUnderTheirOwnNames) {
  const auto other = MakeAllocator("limit=1MiB,name=other");
  EXPECT_THAT(ErrorText(log_->Watch(*allocator_)), HasSubstr("already has"));
  ASSERT_EQ(ErrorText(log_->Watch(*other)), "");
  Churn(*allocator_, 1);
  Churn(*other, 1);
  ASSERT_EQ(ErrorText(log_->Close()), "");
  EXPECT_EQ(ReadFile(path_).value().histories.size(), 2);
  EXPECT_THAT(ErrorText(log_->Watch(*other)), HasSubstr("closed"));
}

}  // namespace
}  // namespace bfc::fixtures
