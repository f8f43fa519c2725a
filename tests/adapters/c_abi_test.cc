// libbfc.so, as a C program sees it.
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "allocator/state/verdict.h"
#include "bfc/bfc.h"
#include "dump/formats/read.h"
#include "dump/formats/trace_csv.h"
#include "dump/replay/replay.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace {

using ::testing::HasSubstr;
using Handle = std::unique_ptr<bfc_allocator, decltype(&bfc_destroy)>;

Handle Create(const std::string& options) {
  return {bfc_create(("backing=simulated," + options).c_str(), nullptr, 0),
          bfc_destroy};
}

bfc_stats StatsOf(const Handle& allocator) {
  bfc_stats stats = {.struct_size = sizeof stats};
  EXPECT_EQ(bfc_get_stats(allocator.get(), &stats), BFC_OK);
  return stats;
}

std::string LastMessage() {
  const char* message = nullptr;
  bfc_last_error(&message);
  return message;
}

TEST(CAbiTest, CreateCutsItsMessageToTheBuffer) {
  std::array<char, 15> error = {};
  EXPECT_EQ(bfc_create("limt=1", error.data(), error.size()), nullptr);
  EXPECT_STREQ(error.data(), "unknown option");
  EXPECT_EQ(bfc_last_error(nullptr), BFC_INVALID_ARGUMENT);
  EXPECT_THAT(LastMessage(), HasSubstr("\"limt\""));
}

TEST(CAbiTest, KeysInCodeWinOverTheVariable) {
  setenv("BFC_CONF", "limit=1G,page_size=1M", 1);
  const bfc_stats stats = StatsOf(Create("limit=2G"));
  EXPECT_EQ(stats.limit_bytes, uint64_t{2} << 30);
  EXPECT_EQ(stats.page_size, 1 << 20);

  setenv("BFC_CONF", "limit=much", 1);
  EXPECT_EQ(Create(""), nullptr);
  EXPECT_THAT(LastMessage(), HasSubstr("BFC_CONF: option limit"));
  unsetenv("BFC_CONF");
}

TEST(CAbiTest, EachMisuseHasItsCode) {
  const Handle allocator = Create("");
  auto* live = static_cast<char*>(bfc_allocate(allocator.get(), 1000, 0));
  void* freed = bfc_allocate(allocator.get(), 1000, 0);
  int foreign = 0;
  EXPECT_EQ(bfc_deallocate(allocator.get(), freed), BFC_OK);
  EXPECT_EQ(bfc_deallocate(allocator.get(), nullptr), BFC_OK);
  EXPECT_EQ(bfc_deallocate(allocator.get(), freed), BFC_DOUBLE_FREE);
  EXPECT_EQ(bfc_deallocate(allocator.get(), &foreign), BFC_FOREIGN_POINTER);
  EXPECT_EQ(bfc_deallocate(allocator.get(), live + 8), BFC_INTERIOR_POINTER);
  EXPECT_EQ(bfc_deallocate(nullptr, live), BFC_INVALID_ARGUMENT);
  EXPECT_EQ(bfc_allocate(allocator.get(), SIZE_MAX, 0), nullptr);
  EXPECT_EQ(bfc_last_error(nullptr), BFC_SIZE_OVERFLOW);
  EXPECT_EQ(bfc_allocate(allocator.get(), 8, 24), nullptr);
  EXPECT_EQ(bfc_last_error(nullptr), BFC_BAD_ALIGNMENT);
  EXPECT_EQ(StatsOf(allocator).requested_bytes, 1000);

  std::thread([] { EXPECT_EQ(bfc_last_error(nullptr), BFC_OK); }).join();
}

TEST(CAbiTest, OneThreadCanAlternateBetweenAllocators) {
  const std::array allocators = {Create(""), Create("")};
  for (int turn = 0; turn < 100; ++turn) {
    ASSERT_NE(bfc_allocate(allocators[turn % 3 == 0].get(), 256, 0), nullptr);
  }
  EXPECT_EQ(StatsOf(allocators[0]).allocations, 66);
  EXPECT_EQ(StatsOf(allocators[1]).allocations, 34);
}

TEST(CAbiTest, AnOlderShorterStructIsNotOverrun) {
  const Handle allocator = Create("");
  void* pointer = bfc_allocate(allocator.get(), 1000, 0);
  bfc_allocation allocation = {.struct_size = offsetof(bfc_allocation, id),
                               .id = 77};
  EXPECT_EQ(bfc_get_allocation(allocator.get(), pointer, &allocation), BFC_OK);
  EXPECT_EQ(allocation.allocated_bytes, 1024);
  EXPECT_EQ(allocation.id, 77);

  bfc_stats unsized = {};
  EXPECT_EQ(bfc_get_stats(allocator.get(), &unsized), BFC_INVALID_ARGUMENT);
}

TEST(CAbiTest, DumpsCarryTheLastFailureAndTheScope) {
  const std::string last = testing::TempDir() + "/last.json";
  const std::string asked = testing::TempDir() + "/asked.json";
  const Handle allocator = Create("limit=1M,dump_on_failure=" + last);
  bfc_set_scope("conv2d", 3);
  bfc_allocate(allocator.get(), 1 << 20, 0);
  EXPECT_EQ(bfc_allocate(allocator.get(), 2 << 20, 0), nullptr);
  EXPECT_EQ(bfc_allocate(allocator.get(), 1, 0), nullptr);
  EXPECT_EQ(bfc_last_error(nullptr), BFC_OUT_OF_MEMORY);
  ASSERT_EQ(bfc_write_dump(allocator.get(), asked.c_str()), BFC_OK);

  const bfc::State state = bfc::ReadFile(last).value().states.at(0);
  EXPECT_EQ(state.names[state.chunks.at(0).op_name], "conv2d");
  EXPECT_EQ(Judge(FiguresOf(state)), bfc::Verdict::kExhausted);
  EXPECT_EQ(Judge(FiguresOf(bfc::ReadFile(asked).value().states.at(0))),
            bfc::Verdict::kExhausted);

  const std::string nowhere = testing::TempDir() + "/no/such/folder.pb";
  EXPECT_EQ(bfc_write_dump(allocator.get(), nowhere.c_str()), BFC_OTHER_ERROR);
  EXPECT_FALSE(std::filesystem::exists(nowhere));
}

TEST(CAbiTest, ARecordingOfGrowingBuffersReplaysAsItRan) {
  const std::string path = testing::TempDir() + "/grown{rank}.csv";
  setenv("RANK", "3", 1);
  Handle allocator = Create("backing=host,limit=150M,record=" + path);
  const Handle second = Create("record=" + path);
  std::array<void*, 3> columns = {};
  for (size_t bytes = 1000; bytes < 40'000'000; bytes += bytes / 2) {
    for (void*& column : columns)
      column = bfc_reallocate(allocator.get(), column, bytes, 0);
  }
  EXPECT_EQ(bfc_resize(allocator.get(), columns[0], 100), BFC_OK);
  bfc_stats live = {.struct_size = sizeof live};
  bfc_get_stats(allocator.get(), &live);
  allocator.reset();

  const bfc::Contents contents =
      bfc::ReadFile(testing::TempDir() + "/grown3.csv").value();
  const std::string copy = testing::TempDir() + "/copy.csv";
  ASSERT_TRUE(bfc::WriteTraceCsv(contents.histories.at(0), copy).ok());
  const bfc::Stats replayed =
      bfc::ReplayForStats(
          bfc::ReadFile(copy).value().histories.at(0),
          {.limit = 150 << 20, .backing = bfc::BackingKind::kSimulated})
          .value();
  EXPECT_EQ(live.failed_allocations, 0);
  EXPECT_GT(live.pages_moved, 0);
  EXPECT_EQ(replayed.pages_moved, live.pages_moved);
  EXPECT_EQ(replayed.peak_pool_bytes, live.peak_pool_bytes);
  EXPECT_EQ(replayed.peak_requested_bytes, live.peak_requested_bytes);
  EXPECT_TRUE(
      std::filesystem::exists(testing::TempDir() + "/grown3.2.csv.partial"));
}

TEST(CAbiTest, ABackingAndAFailureHookCanBeFunctions) {
  struct Seen {
    size_t held = 0;
    size_t failed = 0;
  } seen;
  const bfc_hooks hooks = {.struct_size = sizeof hooks,
                           .context = &seen,
                           .capacity = 4 << 20,
                           .acquire =
                               [](void* context, size_t bytes) {
                                 static_cast<Seen*>(context)->held += bytes;
                                 return std::aligned_alloc(256, bytes);
                               },
                           .release =
                               [](void* context, void* region, size_t bytes) {
                                 static_cast<Seen*>(context)->held -= bytes;
                                 std::free(region);
                               },
                           .on_failure =
                               [](void* context, size_t bytes) {
                                 static_cast<Seen*>(context)->failed = bytes;
                               }};
  bfc_allocator* allocator = bfc_create_with(nullptr, &hooks);
  EXPECT_NE(bfc_allocate(allocator, 1000, 0), nullptr);
  EXPECT_EQ(seen.held, 2 << 20);
  EXPECT_EQ(bfc_allocate(allocator, 4 << 20, 0), nullptr);
  EXPECT_EQ(seen.failed, 4 << 20);
  bfc_destroy(allocator);
  EXPECT_EQ(seen.held, 0);
  EXPECT_EQ(bfc_create_with("", nullptr), nullptr);
}

TEST(CAbiTest, AScopeFollowsItsTextThoughThePointerStaysTheSame) {
  const Handle allocator = Create("");
  std::vector<std::string> names;
  char text[41] = {};
  const auto allocate = [&] {
    bfc_set_scope(text, 0);
    bfc_allocate(allocator.get(), 256, 0);
    names.emplace_back(text);
  };
  for (size_t size = 1; size < sizeof text; ++size) {
    text[size - 1] = 'A';
    allocate();
    for (size_t at = 0; at < size; ++at) {
      ++text[at];
      allocate();
      allocate();
    }
  }
  const std::string path = testing::TempDir() + "/names.pb";
  ASSERT_EQ(bfc_write_dump(allocator.get(), path.c_str()), BFC_OK);
  const bfc::State state = bfc::ReadFile(path).value().states.at(0);
  std::vector<std::string> dumped;
  for (const bfc::Chunk& chunk : state.chunks) {
    if (chunk.in_use) dumped.emplace_back(state.names[chunk.op_name]);
  }
  EXPECT_EQ(dumped, names);
}

TEST(CAbiTest, TrimsToATargetAndChangesTheLimit) {
  const Handle allocator = Create("");
  bfc_deallocate(allocator.get(), bfc_allocate(allocator.get(), 10 << 20, 0));
  EXPECT_EQ(bfc_trim_to(allocator.get(), 8 << 20), 2 << 20);
  EXPECT_EQ(bfc_set_limit(allocator.get(), 4 << 20), BFC_OK);
  EXPECT_EQ(bfc_trim(allocator.get()), 4 << 20);
  bfc_reset_peaks(allocator.get());
  EXPECT_EQ(StatsOf(allocator).peak_pool_bytes, 0);
}

}  // namespace
