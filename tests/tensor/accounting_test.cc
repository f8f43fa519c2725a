// Buffers, their descriptions, and the accounts of the scopes that made them.
#include "tensor/accounting.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <latch>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "allocator/error.h"
#include "proto/memory_log.pb.h"
#include "tensor/description.h"
#include "tests/tensor/fixtures.h"

namespace bfc::fixtures {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(AccountForkTest, AChildCanAllocateWhileAnotherThreadReadsTheAccount) {
  const std::shared_ptr<Allocator> allocator = MakeAllocator();
  const Accountant accountant(*allocator);
  const AccountingScope scope(accountant, "conv", 1);
  // Enough records to keep the reader inside most of the time.
  for (int i = 0; i < 2000; ++i) ASSERT_TRUE(allocator->Allocate(1).ok());
  std::latch reading(1);
  const std::jthread reader([&](const std::stop_token& stop) {
    scope.account().MemoryUsed();
    reading.count_down();
    while (!stop.stop_requested()) scope.account().MemoryUsed();
  });
  reading.wait();
  for (int turn = 0; turn < 10; ++turn) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(allocator->Allocate(1).ok() ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

TEST(TensorBufferTest, TheLastReferenceFreesTheMemoryAndThenTheAllocator) {
  std::shared_ptr<Allocator> allocator = MakeAllocator();
  const std::weak_ptr<Allocator> weak = allocator;
  std::optional first = MakeTensor(allocator, Native({1, 3, 4, 4}, "nChw8c"));
  std::optional second = first;
  EXPECT_EQ(second->data(), first->data());
  EXPECT_FALSE(second->has_single_reference());

  first.reset();
  EXPECT_TRUE(second->has_single_reference());
  EXPECT_EQ(allocator->stats().requested_bytes, 512);
  second = MakeTensor(allocator, Native({1}, "x"));
  EXPECT_EQ(allocator->stats().requested_bytes, 4);

  allocator.reset();
  EXPECT_FALSE(weak.expired());
  second.reset();
  EXPECT_TRUE(weak.expired());
}

TEST(TensorBufferTest, FailuresAreErrors) {
  const auto allocator = MakeAllocator("limit=1MiB");
  EXPECT_EQ(
      ErrorOf(
          TensorBuffer::Allocate(allocator, Native({1 << 20}, "x")).status()),
      Error::kOutOfMemory);
  EXPECT_THAT(ErrorText(TensorBuffer::Allocate(allocator, Native({1}, "any"))),
              HasSubstr("choose a layout"));
  EXPECT_THAT(ErrorText(TensorBuffer::Allocate(nullptr, Native({1}, "x"))),
              HasSubstr("null"));
}

TEST(DescriptionTest, ATensorHasEveryField) {
  const auto allocator = MakeAllocator("limit=1MiB,name=pool");
  const TensorBuffer earlier = MakeTensor(allocator, Native({1}, "x"));
  std::optional tensor =
      MakeTensor(allocator, Native({5, 30}, "nc", ElementType::kBF16));
  EXPECT_EQ(DescribeTensor(*tensor).ShortDebugString(),
            "dtype: DT_BFLOAT16 shape { dim { size: 5 } dim { size: 30 } } "
            "allocation_description { requested_bytes: 300 allocated_bytes: "
            "512 allocator_name: \"pool\" allocation_id: 2 "
            "has_single_reference: true ptr: " +
                std::to_string(reinterpret_cast<uintptr_t>(tensor->data())) +
                " }");
  const std::optional copy = tensor;
  EXPECT_FALSE(DescribeAllocation(*copy).has_single_reference());
  tensor.reset();
  EXPECT_TRUE(DescribeAllocation(*copy).has_single_reference());
}

TEST(DescriptionTest, AnEmptyTensorHasNoAllocation) {
  const TensorBuffer empty = MakeTensor(MakeAllocator(), Native({0}, "x"));
  EXPECT_EQ(empty.data(), nullptr);
  EXPECT_EQ(DescribeAllocation(empty).ShortDebugString(),
            "allocator_name: \"bfc\" has_single_reference: true");
}

TEST(DescriptionTest, ABarePointerIsDescribedWhileItIsLive) {
  const auto allocator = MakeAllocator();
  void* pointer = allocator->Allocate(1000).value();
  EXPECT_EQ(DescribeAllocation(*allocator, pointer)->allocated_bytes(), 1024);
  ASSERT_TRUE(allocator->Deallocate(pointer).ok());
  EXPECT_FALSE(DescribeAllocation(*allocator, pointer).ok());
}

std::vector<int64_t> RecordedBytes(const Account& account) {
  const AllocatorMemoryUsed used = account.MemoryUsed();
  std::vector<int64_t> bytes;
  for (const AllocationRecord& record : used.allocation_records()) {
    EXPECT_GT(record.alloc_micros(), 0);
    bytes.push_back(record.alloc_bytes());
  }
  return bytes;
}

class AccountingTest : public testing::Test {
 protected:
  TensorBuffer Bytes(int64_t count) {
    return MakeTensor(allocator_, Native({count}, "x", ElementType::kU8));
  }

  std::shared_ptr<Allocator> allocator_ =
      MakeAllocator("limit=16MiB,name=pool");
  std::optional<TensorBuffer> weights_ = Bytes(4096);
  std::optional<Accountant> accountant_{std::in_place, *allocator_};
};

TEST_F(AccountingTest, AScopeCountsTheChunksOfTensorsAndOfRawBuffers) {
  const AccountingScope scope(*accountant_, "conv", 7);
  void* scratch = allocator_->Allocate(1000).value();
  const TensorBuffer output = Bytes(2000);
  ASSERT_TRUE(allocator_->Deallocate(scratch).ok());
  const TensorBuffer mask = Bytes(1);

  const AllocatorMemoryUsed used = scope.account().MemoryUsed();
  EXPECT_EQ(used.allocator_name(), "pool");
  EXPECT_EQ(used.total_bytes(), 1024 + 2048 + 256);
  EXPECT_EQ(used.peak_bytes(), 1024 + 2048);
  EXPECT_EQ(used.live_bytes(), 2048 + 256);
  EXPECT_EQ(used.allocator_bytes_in_use(), allocator_->stats().bytes_in_use);
  EXPECT_THAT(RecordedBytes(scope.account()),
              ElementsAre(1024, 2048, -1024, 256));

  const OpLabel label = allocator_->Find(output.data())->label;
  EXPECT_EQ(label.op_name.text(), "conv");
  EXPECT_EQ(label.step_id, 7);
}

TEST_F(AccountingTest, ALateFreeIsFiledUnderTheScopeThatAllocated) {
  std::optional<TensorBuffer> output;
  std::optional<Account> producer;
  {
    const AccountingScope scope(*accountant_, "producer", 1);
    output = Bytes(512);
    producer = scope.account();
  }
  const AccountingScope consumer(*accountant_, "consumer", 1);
  output.reset();
  weights_.reset();

  EXPECT_THAT(RecordedBytes(*producer), ElementsAre(512, -512));
  EXPECT_EQ(producer->MemoryUsed().live_bytes(), 512);
  EXPECT_EQ(producer->MemoryUsed().allocator_bytes_in_use(), 4096 + 512);
  EXPECT_THAT(RecordedBytes(consumer.account()), ElementsAre());
  EXPECT_EQ(consumer.account().MemoryUsed().allocator_bytes_in_use(), 0);
}

TEST_F(AccountingTest, BuffersAndAccountsOutliveScopeAndAccountant) {
  std::vector<TensorBuffer> outputs;
  std::optional<Account> kept;
  for (int step = 0; step < 2; ++step) {
    const AccountingScope scope(*accountant_, "op", step);
    outputs = {Bytes(256)};
    kept = scope.account();
  }
  accountant_.reset();
  outputs.clear();
  EXPECT_THAT(RecordedBytes(*kept), ElementsAre(256));
  EXPECT_EQ(allocator_->stats().bytes_in_use, 4096);
}

TEST_F(AccountingTest, TheInnermostScopeOfEachAllocatorCounts) {
  const auto other = MakeAllocator();
  const Accountant other_accountant(*other);
  const AccountingScope outer(*accountant_, "outer", 1);
  {
    const AccountingScope inner(*accountant_, "inner", 1);
    const AccountingScope elsewhere(other_accountant, "inner", 1);
    Bytes(256);
    MakeTensor(other, Native({128}, "x"));
    EXPECT_THAT(RecordedBytes(inner.account()), ElementsAre(256, -256));
    EXPECT_THAT(RecordedBytes(elsewhere.account()), ElementsAre(512, -512));
  }
  Bytes(1024);
  EXPECT_THAT(RecordedBytes(outer.account()), ElementsAre(1024, -1024));
  EXPECT_EQ(CurrentOpLabel().op_name.text(), "outer");
}

TEST_F(AccountingTest, ThreadsKeepTheirOwnAccounts) {
  std::vector<std::jthread> threads;
  for (const int64_t bytes : {256, 512, 1024}) {
    threads.emplace_back([this, bytes] {
      for (int step = 0; step < 100; ++step) {
        const AccountingScope scope(*accountant_, "op", step);
        std::jthread consumer([output = Bytes(bytes)] {});
        EXPECT_EQ(scope.account().MemoryUsed().total_bytes(), bytes);
        consumer.join();
        EXPECT_THAT(RecordedBytes(scope.account()), ElementsAre(bytes, -bytes));
      }
    });
  }
}

}  // namespace
}  // namespace bfc::fixtures
