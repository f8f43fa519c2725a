// std::pmr, the C++ wrapper over the C ABI, and DLPack.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "adapters/create.h"
#include "adapters/dlpack.h"
#include "adapters/dump.h"
#include "adapters/pmr.h"
#include "bfc/bfc.hpp"
#include "tests/tensor/fixtures.h"

namespace bfc::fixtures {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Property;
using ::testing::Throws;
using ::testing::ThrowsMessage;

struct OverCppApi {
  explicit OverCppApi(const char* options)
      : allocator(MakeAllocator(options)) {}
  MemoryResource Resource() const { return MemoryResource(*allocator); }
  uint64_t live_bytes() const { return allocator->stats().requested_bytes; }
  std::shared_ptr<Allocator> allocator;
};

struct OverCAbi {
  explicit OverCAbi(const char* options) : allocator(options) {}
  c::MemoryResource Resource() const { return c::MemoryResource(allocator); }
  uint64_t live_bytes() const { return allocator.stats().requested_bytes; }
  c::Allocator allocator;
};

template <typename Pool>
class PmrTest : public testing::Test {
 protected:
  Pool pool_{"limit=1MiB"};
  decltype(pool_.Resource()) resource_ = pool_.Resource();
};
using Pools = testing::Types<OverCppApi, OverCAbi>;
TYPED_TEST_SUITE(PmrTest, Pools);

TYPED_TEST(PmrTest, ContainersLiveInThePool) {
  {
    const std::pmr::vector<int32_t> numbers(1000, 7, &this->resource_);
    EXPECT_EQ(this->pool_.live_bytes(), 4000);
  }
  EXPECT_EQ(this->pool_.live_bytes(), 0);
}

TYPED_TEST(PmrTest, EmptyBlocksAreDistinctAndAlignmentIsHonoured) {
  void* first = this->resource_.allocate(0);
  void* second = this->resource_.allocate(0, 65536);
  EXPECT_NE(first, second);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(second) % 65536, 0);
  this->resource_.deallocate(first, 0);
  this->resource_.deallocate(second, 0, 65536);
  EXPECT_EQ(this->pool_.live_bytes(), 0);
}

TYPED_TEST(PmrTest, FailureIsABadAllocThatExplains) {
  std::pmr::vector<char> text(&this->resource_);
  EXPECT_THAT([&] { text.resize(2 << 20); },
              ThrowsMessage<std::bad_alloc>(HasSubstr("out of memory")));
  text.resize(100);
  EXPECT_EQ(this->pool_.live_bytes(), 100);
}

TYPED_TEST(PmrTest, ResourcesAreEqualIfTheyShareAnAllocator) {
  const TypeParam other("limit=1MiB");
  EXPECT_TRUE(this->resource_ == this->pool_.Resource());
  EXPECT_FALSE(this->resource_ == other.Resource());
  EXPECT_FALSE(this->resource_ == *std::pmr::new_delete_resource());
}

TYPED_TEST(PmrTest, MemoryThatTheCpuCannotReachIsRefused) {
  EXPECT_THROW(TypeParam("backing=simulated").Resource(),
               std::invalid_argument);
}

auto ThrowsCode(bfc_error code) {
  return Throws<c::Error>(Property(&c::Error::code, code));
}

TEST(WrapperTest, FailuresCarryTheCodeAndTheMessage) {
  EXPECT_THAT([] { c::Allocator("limt=1G"); },
              ThrowsMessage<c::Error>(HasSubstr("limt")));
  const c::Allocator allocator("limit=1MiB");
  auto* pointer = static_cast<char*>(allocator.Allocate(1000));
  EXPECT_THAT([&] { allocator.Deallocate(pointer + 8); },
              ThrowsCode(BFC_INTERIOR_POINTER));
  EXPECT_THAT([&] { allocator.WriteDump(testing::TempDir() + "no/such.pb"); },
              Throws<c::Error>());
  EXPECT_THAT([&] { allocator.Allocate(8, 3); },
              ThrowsMessage<AllocationFailure>(HasSubstr("alignment")));
  EXPECT_EQ(allocator.Allocate(0), nullptr);
}

TEST(WrapperTest, CopiesShareOneAllocator) {
  std::optional<c::Allocator> original(std::in_place, "limit=1MiB");
  const c::Allocator allocator = *original;
  void* pointer = original->AllocateOnStream(1000, 0, nullptr);
  original.reset();

  EXPECT_EQ(allocator.Find(pointer).allocated_bytes, 1024);
  const std::string path = testing::TempDir() + "wrapper.pb";
  allocator.WriteDump(path);
  EXPECT_GT(std::filesystem::file_size(path), 0);
  allocator.RecordStream(pointer, nullptr);
  allocator.DeallocateOnStream(pointer, nullptr);
  EXPECT_GT(allocator.Trim(), 0);
  allocator.SetLimit(65536);
  allocator.ResetPeaks();
  EXPECT_EQ(allocator.stats().limit_bytes, 65536);
  EXPECT_EQ(allocator.stats().peak_bytes_in_use, 0);
}

std::vector<int64_t> PerDimension(const DLTensor& tensor, int64_t* values) {
  return {values, values + tensor.ndim};
}

TEST(DLPackTest, AnExportDescribesTheBufferInPlace) {
  const TensorBuffer buffer =
      MakeTensor(MakeAllocator(), Native({2, 3, 4, 5}, "nhwc"));
  DLManagedTensorVersioned* managed =
      ToDLPack(buffer, DLPACK_FLAG_BITMASK_READ_ONLY).value();
  const DLTensor& tensor = managed->dl_tensor;
  EXPECT_EQ(managed->version.major, 1);
  EXPECT_EQ(managed->flags, 1);
  EXPECT_EQ(tensor.data, buffer.data());
  EXPECT_EQ(tensor.byte_offset, 0);
  EXPECT_EQ(tensor.device.device_type, kDLCPU);
  EXPECT_THAT(PerDimension(tensor, tensor.shape), ElementsAre(2, 3, 4, 5));
  EXPECT_THAT(PerDimension(tensor, tensor.strides), ElementsAre(60, 1, 15, 3));
  EXPECT_FALSE(buffer.has_single_reference());
  managed->deleter(managed);
  EXPECT_TRUE(buffer.has_single_reference());
}

TEST(DLPackTest, TypesAreTranslatedAndAnEmptyTensorIsNull) {
  for (const auto& [type, code, bits] :
       {std::tuple(ElementType::kF16, kDLFloat, 16),
        std::tuple(ElementType::kBF16, kDLBfloat, 16),
        std::tuple(ElementType::kS64, kDLInt, 64),
        std::tuple(ElementType::kU8, kDLUInt, 8)}) {
    DLManagedTensor* managed =
        ToLegacyDLPack(MakeTensor(MakeAllocator(), Native({0}, "x", type)))
            .value();
    EXPECT_EQ(managed->dl_tensor.dtype.code, code);
    EXPECT_EQ(managed->dl_tensor.dtype.bits, bits);
    EXPECT_EQ(managed->dl_tensor.dtype.lanes, 1);
    EXPECT_EQ(managed->dl_tensor.data, nullptr);
    managed->deleter(managed);
  }
}

TEST(DLPackTest, AnExportKeepsThePoolUntilAnyThreadDeletesIt) {
  std::shared_ptr<Allocator> allocator = MakeAllocator();
  const std::weak_ptr<Allocator> weak = allocator;
  DLManagedTensorVersioned* managed =
      ToDLPack(MakeTensor(std::move(allocator), Native({8}, "x"))).value();
  EXPECT_FALSE(weak.expired());
  std::thread(managed->deleter, managed).join();
  EXPECT_TRUE(weak.expired());
}

TEST(DLPackTest, BlocksAndSimulatedMemoryAreRefused) {
  EXPECT_THAT(ErrorText(ToDLPack(
                  MakeTensor(MakeAllocator(), Native({1, 3, 2, 2}, "nChw8c")))),
              HasSubstr("plain layout"));
  EXPECT_THAT(ErrorText(ToDLPack(MakeTensor(MakeAllocator("backing=simulated"),
                                            Native({8}, "x")))),
              HasSubstr("real memory"));
}

TEST(DLPackTest, ScalesAreDroppedOnlyOnRequest) {
  const TensorBuffer buffer =
      MakeTensor(MakeAllocator(), Native({8}, "x", ElementType::kS8)
                                      .WithQuantization({.scales = {10}})
                                      .value());
  EXPECT_THAT(ErrorText(ToDLPack(buffer)), HasSubstr("scales=[10]"));
  EXPECT_THAT(ErrorText(ToLegacyDLPack(buffer)), HasSubstr("scales=[10]"));
  DLManagedTensorVersioned* managed =
      ToDLPack(buffer, 0, Quantized::kExportStoredValues).value();
  EXPECT_EQ(managed->dl_tensor.data, buffer.data());
  managed->deleter(managed);
}

TEST(DumpTest, WritesTheEncodingThatThePathNames) {
  const auto allocator = CreateAllocator("backing=simulated,name=pool").value();
  const std::string path = ::testing::TempDir() + "/pool.pbtxt";
  ASSERT_TRUE(WriteDump(*allocator, path).ok());
  std::string first_line;
  std::getline(std::ifstream(path), first_line);
  EXPECT_EQ(first_line, "allocator_name: \"pool\"");
}

}  // namespace
}  // namespace bfc::fixtures
