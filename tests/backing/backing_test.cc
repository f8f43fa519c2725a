// The host and buffer backings on their own, with no allocator.
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "allocator/backing/buffer_backing.h"
#include "allocator/backing/host/host_backing.h"
#include "allocator/platform/host_limits.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/backing/process.h"

namespace bfc {
namespace {

using ::testing::ExitedWithCode;
using ::testing::HasSubstr;

constexpr size_t kMiB = 1 << 20;

TEST(BufferBackingTest, UsesTheAlignedPartOfAnyBuffer) {
  alignas(256) char buffer[1024];
  const auto backing = NewBufferBacking(buffer + 1, 1022, false);
  EXPECT_FALSE(backing->host_accessible());
  EXPECT_EQ(backing->capacity(), 512);
  EXPECT_EQ(backing->AcquireRegion(768), std::nullopt);
  EXPECT_EQ(backing->AcquireRegion(512),
            reinterpret_cast<uintptr_t>(buffer + 256));
  EXPECT_EQ(NewBufferBacking(buffer + 1, 300)->capacity(), 0);
  EXPECT_EQ(NewBufferBacking(buffer + 1, 10)->capacity(), 0);
  EXPECT_EQ(NewBufferBacking(nullptr, 1024)->capacity(), 0);
}

TEST(BufferBackingTest, RegionsReleasedInAnyOrderMerge) {
  alignas(256) char buffer[1024];
  const auto base = reinterpret_cast<uintptr_t>(buffer);
  const auto backing = NewBufferBacking(buffer, sizeof buffer);
  std::vector<size_t> offsets = {0, 256, 512, 768};
  do {
    for (size_t offset = 0; offset < 1024; offset += 256) {
      ASSERT_EQ(backing->AcquireRegion(256), base + offset);
    }
    for (const size_t offset : offsets) {
      ASSERT_EQ(backing->AcquireRegion(1024), std::nullopt);
      backing->ReleaseRegion(base + offset, 256);
    }
    ASSERT_EQ(backing->AcquireRegion(1024), base);
    backing->ReleaseRegion(base, 1024);
  } while (std::ranges::next_permutation(offsets).found);
}

// One range of a host backing, in pages. Each committed page is stamped with
// its number, so that a page that is lost or swapped shows.
class Pages {
 public:
  explicit Pages(size_t count, size_t page_size = 64 << 10)
      : page_size_(page_size),
        committed_(count),
        base_(pager_.Reserve(count * page_size, page_size).value()) {}
  ~Pages() {
    for (size_t page = 0; page < size(); ++page) {
      if (committed_[page]) Release(page, 1);
    }
    pager_.Unreserve(base_, size() * page_size_);
  }

  size_t size() const { return committed_.size(); }
  uintptr_t Address(size_t page) const { return base_ + page * page_size_; }
  size_t* Data(size_t page) const {
    return reinterpret_cast<size_t*>(Address(page));
  }
  bool AllAre(bool committed, size_t first, size_t count) const {
    return first + count <= size() &&
           std::count(committed_.begin() + first,
                      committed_.begin() + first + count, !committed) == 0;
  }

  bool Commit(size_t first, size_t count) {
    if (!pager_.Commit(Address(first), count * page_size_)) return false;
    Mark(true, first, count);
    return true;
  }
  void Release(size_t first, size_t count) {
    pager_.Release(Address(first), count * page_size_);
    Mark(false, first, count);
  }
  bool Move(size_t from, size_t to, size_t count) {
    if (!pager_.Move(Address(from), Address(to), count * page_size_)) {
      return false;
    }
    Mark(false, from, count);
    Mark(true, to, count);
    return true;
  }

  // Whether committed pages have their stamps, and no others have memory.
  bool Intact() const {
    for (size_t page = 0; page < size(); ++page) {
      unsigned char resident = 0;
      if (mincore(Data(page), 1, &resident) != 0) return false;
      if (committed_[page] ? *Data(page) != page + 1 : resident != 0) {
        return false;
      }
    }
    return true;
  }

 private:
  void Mark(bool committed, size_t first, size_t count) {
    for (size_t page = first; page < first + count; ++page) {
      committed_[page] = committed;
      if (committed) *Data(page) = page + 1;
    }
  }

  std::unique_ptr<Backing> backing_ = NewHostBacking();
  Pager& pager_ = *backing_->pager();
  size_t page_size_;
  std::vector<bool> committed_;
  uintptr_t base_;
};

TEST(HostBackingTest, OnlyLargePagesAreHuge) {
  if (!std::filesystem::exists("/sys/kernel/mm/transparent_hugepage")) {
    GTEST_SKIP() << "this kernel has no transparent huge pages";
  }
  Pages large(4, 2 * kMiB);
  Pages small(1024);
  EXPECT_EQ(large.Address(0) % (2 * kMiB), 0);
  for (int round = 0; round < 2; ++round) {
    ASSERT_TRUE(large.Commit(0, 1) && small.Commit(0, 1));
    EXPECT_THAT(MappingFlags(large.Address(0)), HasSubstr(" hg"));
    EXPECT_THAT(MappingFlags(small.Address(0)), HasSubstr(" nh"));
    large.Release(0, 1);
    small.Release(0, 1);
  }
}

TEST(HostBackingTest, AMoveTakesTheMemoryAlongEvenInSeveralPieces) {
  Pages pages(32);
  ASSERT_TRUE(pages.Commit(0, 4));
  pages.Data(0)[1] = 7;
  pages.Data(3)[1] = 8;
  ASSERT_TRUE(pages.Move(3, 10, 1));
  ASSERT_TRUE(pages.Move(0, 11, 2));
  ASSERT_TRUE(pages.Move(10, 20, 3));
  EXPECT_EQ(pages.Data(20)[1], 8);
  EXPECT_EQ(pages.Data(21)[1], 7);
  EXPECT_TRUE(pages.Intact());
}

TEST(HostBackingTest, AMoveTooSmallToPayIsRefused) {
  if (getpagesize() != 4096) GTEST_SKIP();
  Pages pages(32, 4096);
  ASSERT_TRUE(pages.Commit(0, 8));
  EXPECT_FALSE(pages.Move(0, 16, 3));
  EXPECT_TRUE(pages.Move(0, 16, 4));
}

TEST(HostBackingTest, CopesWithPagesThatTheirUserSplitOffOrLocked) {
  Pages pages(32);
  ASSERT_TRUE(pages.Commit(0, 4));
  ASSERT_TRUE(pages.Move(3, 4, 1) && pages.Move(2, 3, 1));
  ASSERT_TRUE(pages.Commit(5, 3));
  ASSERT_EQ(madvise(pages.Data(6), 1, MADV_DONTDUMP), 0);
  ASSERT_EQ(mlock(pages.Data(0), 1), 0);

  EXPECT_FALSE(pages.Move(5, 20, 3));
  EXPECT_TRUE(pages.Intact());
  EXPECT_TRUE(pages.Move(3, 20, 5));  // Only its last piece cannot move.
  pages.Release(0, 1);
  EXPECT_TRUE(pages.Intact());
}

TEST(HostBackingTest, AKernelThatCannotMoveLeavesPagesAsTheyWere) {
  const auto child = [](int error) {
    Pages pages(8);
    FailPageMoves(error);
    _exit(pages.Commit(0, 2) && !pages.Move(0, 4, 2) && pages.Intact() &&
                  pages.Commit(4, 2) && pages.Intact()
              ? 0
              : 1);
  };
  EXPECT_EXIT(child(EINVAL), ExitedWithCode(0), "");
  EXPECT_EXIT(child(ENOMEM), ExitedWithCode(0), "");
}

TEST(HostBackingTest, RandomCallsKeepEveryOtherPage) {
  std::mt19937 random(1);
  Pages pages(48);
  for (int i = 0; i < 4000; ++i) {
    const size_t count = 1 + random() % 5;
    const size_t first = random() % pages.size();
    const size_t to = random() % pages.size();
    if (pages.AllAre(false, first, count)) {
      ASSERT_TRUE(pages.Commit(first, count));
    } else if (!pages.AllAre(true, first, count)) {
      continue;
    } else if (pages.AllAre(false, to, count)) {
      ASSERT_TRUE(pages.Move(first, to, count));
    } else {
      pages.Release(first, count);
    }
    ASSERT_TRUE(pages.Intact()) << i;
  }
}

// Scatters single pages as the allocator would. Returns how many could move.
int Scatter(Pages& pages, int times, std::mt19937& random) {
  const auto pick = [&](bool committed) {
    size_t page = random() % pages.size();
    while (!pages.AllAre(committed, page, 1)) page = random() % pages.size();
    return page;
  };
  int moved = 0;
  for (int i = 0; i < times; ++i) {
    const size_t from = pick(true);
    const size_t to = pick(false);
    if (pages.Move(from, to, 1)) {
      ++moved;
    } else {
      pages.Release(from, 1);
      EXPECT_TRUE(pages.Commit(to, 1));
    }
  }
  return moved;
}

TEST(HostBackingTest, MappingsOfAllPoolsStayFewAndMovesComeBack) {
  const int64_t others = MappingCount() + (kSanitized ? 512 : 64);
  const int64_t ceiling = others + internal::MaxMapCount() / 16;
  std::mt19937 random(2);
  std::vector<std::unique_ptr<Pages>> pools;
  for (int i = 0; i < 4; ++i) {
    pools.push_back(std::make_unique<Pages>(8192));
    ASSERT_TRUE(pools.back()->Commit(0, 2048));
  }
  int moved_in_round = 0;
  for (int round = 0; round < 10; ++round) {
    moved_in_round = 0;
    for (const auto& pool : pools) {
      moved_in_round += Scatter(*pool, 2000, random);
    }
    ASSERT_LT(MappingCount(), ceiling);
  }
  EXPECT_GT(moved_in_round, 400);
  for (const auto& pool : pools) EXPECT_TRUE(pool->Intact());

  pools.clear();
  EXPECT_LT(MappingCount(), others);
  Pages fresh(256);
  ASSERT_TRUE(fresh.Commit(0, 64));
  EXPECT_EQ(Scatter(fresh, 5000, random), 5000);
}

TEST(HostBackingTest, RefusedCommitsAndMovesChangeNothing) {
  if (kSanitized) GTEST_SKIP();
  Pages pages(64, 2 * kMiB);
  const ScopedLimit limit(RLIMIT_DATA, StatusBytes("VmData") + 21 * kMiB);
  ASSERT_TRUE(pages.Commit(0, 2));
  EXPECT_FALSE(pages.Commit(2, 40));
  EXPECT_FALSE(pages.Move(0, 40, 1));
  EXPECT_TRUE(pages.Intact());

  // What a release gives back is there for another pool.
  ASSERT_TRUE(pages.Commit(2, 6));
  Pages other(8, 2 * kMiB);
  EXPECT_FALSE(other.Commit(0, 6));
  pages.Release(1, 7);
  EXPECT_TRUE(other.Commit(0, 6));
}

TEST(HostBackingTest, RefusesAbsurdSizes) {
  const auto backing = NewHostBacking();
  for (const size_t bytes : {size_t{1} << 62, SIZE_MAX - 2 * kMiB + 1}) {
    EXPECT_EQ(backing->AcquireRegion(bytes), std::nullopt);
    EXPECT_EQ(backing->pager()->Reserve(bytes, 2 * kMiB), std::nullopt);
  }
}

TEST(HostBackingTest, AForkedChildWorksOnItsOwnCopy) {
  Pages pages(64);
  std::mt19937 random(3);
  ASSERT_TRUE(pages.Commit(0, 16));
  Scatter(pages, 20, random);
  const auto child = [&] {
    _exit(Scatter(pages, 500, random) > 400 && pages.Intact() ? 0 : 1);
  };
  EXPECT_EXIT(child(), ExitedWithCode(0), "");
  EXPECT_TRUE(pages.Intact());
}

class CgroupTest : public testing::Test {
 protected:
  ~CgroupTest() override { std::filesystem::remove_all(root_); }

  void Write(const std::string& path, const std::string& text) {
    const std::filesystem::path file = root_ + path;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text << "\n";
  }
  std::optional<uint64_t> Limit() { return internal::CgroupMemoryLimit(root_); }

  std::string root_ = testing::TempDir() + "/cgroup_root";
};

TEST_F(CgroupTest, Version2TakesTheLowestOfAllAncestors) {
  EXPECT_EQ(Limit(), std::nullopt);
  Write("/proc/self/mountinfo",
        "odd line\n"
        "30 24 0:26 / /cg\\040v2 rw shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  Write("/proc/self/cgroup", "0::/pods/pod:1/app");
  Write("/cg v2/pods/pod:1/app/memory.max", "max");
  Write("/cg v2/elsewhere/memory.max", "4096");
  EXPECT_EQ(Limit(), std::nullopt);
  Write("/cg v2/pods/pod:1/memory.max", "900000");
  EXPECT_EQ(Limit(), 900000);
  Write("/cg v2/pods/memory.max", "800000");
  EXPECT_EQ(Limit(), 800000);
}

TEST_F(CgroupTest, WhatIsAvailableCountsThePageCacheAndSwap) {
  const auto available = [&] {
    return internal::AvailableMemory(root_).Read();
  };
  EXPECT_EQ(available(), std::nullopt);
  Write("/proc/meminfo",
        "MemFree: 1 kB\nMemAvailable:    900 kB\nSwapFree: 0 kB");
  EXPECT_EQ(available(), 900 << 10);
  Write("/proc/self/mountinfo", "30 24 0:26 / /cg ro - cgroup2 cgroup rw");
  Write("/cg/memory.max", "800000");
  Write("/cg/memory.high", "700000");
  Write("/cg/memory.current", "600000");
  Write("/cg/memory.stat", "file 9\ninactive_file 20000\nactive_file 3000");
  EXPECT_EQ(available(), 123000);
  Write("/proc/meminfo", "MemAvailable: 900 kB\nSwapFree: 100 kB");
  Write("/cg/memory.swap.max", "500");
  EXPECT_EQ(available(), 123500);
}

TEST_F(CgroupTest, AContainerSeesItsOwnGroupAtTheMount) {
  Write("/proc/self/mountinfo", "30 24 0:26 / /cg ro - cgroup2 cgroup rw");
  Write("/cg/memory.max", "700000");
  for (const char* group : {"0::/", "0::/../other", "0::/not/mounted", ""}) {
    Write("/proc/self/cgroup", group);
    EXPECT_EQ(Limit(), 700000) << group;
  }
}

TEST_F(CgroupTest, Version1CountsAncestorsThatAreNotMounted) {
  Write("/proc/self/mountinfo",
        "36 35 0:31 /docker/a /cg/cpu rw - cgroup cgroup rw,cpu\n"
        "37 35 0:32 /docker/a /cg/memory rw - cgroup cgroup rw,blkio,memory\n"
        "38 35 0:33 / /cg/unified rw - cgroup2 cgroup2 rw");
  Write("/proc/self/cgroup",
        "5:cpu:/docker/a/other\n4:blkio,memory:/docker/a/job\n0::/");
  Write("/cg/memory/job/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_EQ(Limit(), std::nullopt);
  Write("/cg/memory/job/memory.limit_in_bytes", "600000");
  EXPECT_EQ(Limit(), 600000);
  Write("/cg/memory/memory.stat", "cache 1\nhierarchical_memory_limit 500000");
  EXPECT_EQ(Limit(), 500000);
}

}  // namespace
}  // namespace bfc
