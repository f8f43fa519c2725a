#include "tests/allocator/contract.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "allocator/error.h"
#include "allocator/op_scope.h"
#include "gtest/gtest.h"
#include "tests/allocator/support.h"

namespace bfc::test {

std::vector<ContractCase> ContractCases(const std::string& options,
                                        const BackingFactory& new_backing,
                                        bool paged) {
  std::vector<ContractCase> cases;
  for (const std::string policy : {"compact", "tensorflow", "pytorch"}) {
    for (const std::string growth : {"fixed", "regions", "paged"}) {
      if (growth == "paged" && (!paged || policy == "tensorflow")) continue;
      if (growth == "fixed" && policy == "pytorch") continue;
      cases.push_back({absl::StrCat(policy, "_", growth),
                       absl::StrCat("limit=", kContractLimit, ",policy=",
                                    policy, ",growth=", growth, ",", options),
                       new_backing});
    }
  }
  return cases;
}

std::string ContractCaseName(const testing::TestParamInfo<ContractCase>& info) {
  return info.param.name;
}

void PrintTo(const ContractCase& contract_case, std::ostream* out) {
  *out << contract_case.options;
}

void AllocatorContract::SetUp() {
  const ContractCase& param = GetParam();
  allocator_ = MustCreate(
      param.options,
      {.backing = param.new_backing ? param.new_backing() : nullptr});
}

void AllocatorContract::TearDown() {
  if (allocator_ != nullptr) {
    EXPECT_EQ(Audit(*allocator_), "");
  }
}

namespace {

// Allocates and frees at random; where it may, it fills each buffer with a byte
// of its own. Returns how many buffers had been overwritten.
int Churn(Allocator& allocator, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<std::pair<char*, size_t>> live(16);
  int spoiled = 0;
  for (size_t turn = 0; turn < 400 + live.size(); ++turn) {
    const size_t slot = turn < 400 ? random() % live.size() : turn - 400;
    const auto fill = static_cast<char>(seed * live.size() + slot);
    auto& [data, bytes] = live[slot];
    if (data != nullptr && allocator.host_accessible()) {
      spoiled +=
          std::count(data, data + bytes, fill) != static_cast<ptrdiff_t>(bytes);
    }
    MustFree(allocator, std::exchange(data, nullptr));
    if (turn >= 400) continue;
    bytes = 1 + random() % KiB(40);
    data = static_cast<char*>(MustAllocate(allocator, bytes));
    if (allocator.host_accessible()) std::memset(data, fill, bytes);
  }
  return spoiled;
}

TEST_P(AllocatorContract, HoldsNothingUntilAsked) {
  EXPECT_EQ(MustAllocate(*allocator_, 0), nullptr);
  EXPECT_TRUE(allocator_->Deallocate(nullptr).ok());
  EXPECT_EQ(allocator_->stats().pool_bytes, 0);
  EXPECT_EQ(allocator_->stats().allocations, 0);
}

TEST_P(AllocatorContract, KnowsEachBuffer) {
  MustAllocate(*allocator_, 1);
  const OpScope scope("conv2d", 7);
  const auto found = allocator_->Find(MustAllocate(*allocator_, 1000));
  ASSERT_TRUE(found.ok());
  EXPECT_EQ(found->requested_bytes, 1000);
  EXPECT_EQ(found->allocated_bytes, 1024);
  EXPECT_EQ(found->id, 2);
  EXPECT_EQ(found->offset, Granule());

  const State state = allocator_->Snapshot();
  const Chunk& chunk = state.chunks.at(1);
  EXPECT_EQ(state.names[chunk.op_name], "conv2d");
  EXPECT_EQ(chunk.step_id, 7);
  EXPECT_EQ(chunk.action_count, 2);
  EXPECT_EQ(chunk.bin(), 2);
}

TEST_P(AllocatorContract, HonoursEveryAlignment) {
  for (size_t alignment = 1; alignment <= MiB(4); alignment *= 2) {
    const uintptr_t address =
        Address(MustAllocate(*allocator_, 300, alignment));
    EXPECT_EQ(address % std::max<size_t>(alignment, 256), 0) << alignment;
  }
}

// Large pages leave small freed chunks in the cache, unmerged, until a page is
// full. So there, tests of merging use sizes that are never cached.
size_t MergedUnit(const Allocator& allocator) {
  const bool large_pages = allocator.options().growth == Growth::kPaged &&
                           allocator.options().page_size >= KiB(2048);
  return large_pages ? KiB(40) : KiB(1);
}

TEST_P(AllocatorContract, ChoosesTheSmallestHoleThatFits) {
  const size_t unit = MergedUnit(*allocator_);
  std::vector<void*> holes;
  for (const size_t units : {16, 6, 2, 6}) {
    holes.push_back(MustAllocate(*allocator_, units * unit));
    MustAllocate(*allocator_, 1);  // Keeps the holes apart.
  }
  for (void* hole : holes) MustFree(*allocator_, hole);
  EXPECT_EQ(MustAllocate(*allocator_, 5 * unit), holes[1]);
  EXPECT_EQ(MustAllocate(*allocator_, 5 * unit), holes[3]);
}

TEST_P(AllocatorContract, MergesWithBothNeighbours) {
  const size_t unit = MergedUnit(*allocator_);
  void* low = MustAllocate(*allocator_, 4 * unit);
  void* middle = MustAllocate(*allocator_, 4 * unit);
  void* high = MustAllocate(*allocator_, 4 * unit);
  MustAllocate(*allocator_, 1);
  for (void* pointer : {low, high, middle}) MustFree(*allocator_, pointer);
  EXPECT_EQ(MustAllocate(*allocator_, 12 * unit), low);
}

TEST_P(AllocatorContract, GivesTheWholeLimitAndNoMore) {
  void* all = MustAllocate(*allocator_, kContractLimit);
  EXPECT_EQ(ErrorOf(allocator_->Allocate(1).status()), Error::kOutOfMemory);
  EXPECT_EQ(allocator_->stats().failed_allocations, 1);
  MustFree(*allocator_, all);
  EXPECT_TRUE(allocator_->Allocate(1).ok());
}

TEST_P(AllocatorContract, MisuseIsNamedAndChangesNothing) {
  char* live = static_cast<char*>(MustAllocate(*allocator_, KiB(4)));
  void* freed = MustAllocate(*allocator_, KiB(4));
  MustFree(*allocator_, freed);
  const Stats stats = allocator_->stats();
  const std::vector<Chunk> chunks = allocator_->Snapshot().chunks;

  int foreign = 0;
  EXPECT_EQ(ErrorOf(allocator_->Deallocate(freed)), Error::kDoubleFree);
  EXPECT_EQ(ErrorOf(allocator_->Deallocate(&foreign)), Error::kForeignPointer);
  EXPECT_EQ(ErrorOf(allocator_->Deallocate(live + 8)), Error::kInteriorPointer);
  EXPECT_EQ(ErrorOf(allocator_->Find(live + 256).status()),
            Error::kInteriorPointer);
  EXPECT_EQ(ErrorOf(allocator_->Resize(freed, 8)), Error::kDoubleFree);
  EXPECT_EQ(ErrorOf(allocator_->Resize(&foreign, 8)), Error::kForeignPointer);
  EXPECT_EQ(ErrorOf(allocator_->Resize(live + 8, 8)), Error::kInteriorPointer);
  EXPECT_EQ(ErrorOf(allocator_->Resize(live, 0)), Error::kInvalidArgument);
  EXPECT_EQ(ErrorOf(allocator_->Resize(live, SIZE_MAX)), Error::kSizeOverflow);
  EXPECT_EQ(ErrorOf(allocator_->Resize(live, 2 * kContractLimit)),
            Error::kOutOfMemory);
  const bool host = allocator_->host_accessible();
  EXPECT_EQ(ErrorOf(allocator_->Reallocate(freed, 8).status()),
            host ? Error::kDoubleFree : Error::kInvalidArgument);
  EXPECT_EQ(ErrorOf(allocator_->Reallocate(live, 8, 3).status()),
            host ? Error::kBadAlignment : Error::kInvalidArgument);
  EXPECT_EQ(ErrorOf(allocator_->Allocate(SIZE_MAX).status()),
            Error::kSizeOverflow);
  for (const size_t alignment :
       {size_t{3}, size_t{96}, size_t{257}, SIZE_MAX}) {
    EXPECT_EQ(ErrorOf(allocator_->Allocate(8, alignment).status()),
              Error::kBadAlignment);
  }
  EXPECT_EQ(allocator_->stats(), stats);
  EXPECT_EQ(allocator_->Snapshot().chunks, chunks);
}

TEST_P(AllocatorContract, BuffersKeepTheirContentsAcrossThreads) {
  int spoiled = 0;
  std::thread other([&] { spoiled = Churn(*allocator_, 1); });
  EXPECT_EQ(Churn(*allocator_, 2), 0);
  other.join();
  EXPECT_EQ(spoiled, 0);
  EXPECT_EQ(allocator_->stats().frees, 800);
}

TEST_P(AllocatorContract, TrimGivesBackAllThatIsFree) {
  Churn(*allocator_, 3);
  const uint64_t held = allocator_->stats().pool_bytes;
  EXPECT_GT(held, 0);
  EXPECT_EQ(allocator_->Trim(), held);
  EXPECT_EQ(allocator_->stats().pool_bytes, 0);
  EXPECT_EQ(Churn(*allocator_, 4), 0);
}

TEST_P(AllocatorContract, PeaksLastUntilReset) {
  MustAllocate(*allocator_, 100);
  MustFree(*allocator_, MustAllocate(*allocator_, 5000));
  EXPECT_EQ(allocator_->stats().peak_requested_bytes, 5100);
  EXPECT_EQ(allocator_->stats().peak_bytes_in_use, Granule() + 5120);
  EXPECT_EQ(allocator_->stats().largest_alloc_size, 5120);

  allocator_->ResetPeaks();
  MustAllocate(*allocator_, 300);
  EXPECT_EQ(allocator_->stats().peak_requested_bytes, 400);
  EXPECT_EQ(allocator_->stats().peak_bytes_in_use, Granule() + 512);
  EXPECT_EQ(allocator_->stats().largest_alloc_size, 512);
}

}  // namespace
}  // namespace bfc::test
