// Refuses each system call of a job in turn, and each operator new.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <utility>

#include "allocator/backing/host/host_backing.h"
#include "allocator/backing/simulated_backing.h"
#include "allocator/platform/system.h"
#include "gtest/gtest.h"
#include "tests/allocator/support.h"

namespace {

// Counts the calls that are made while it is armed, and refuses one.
struct Fuse {
  bool Blows() { return armed && calls++ == refused; }

  bool armed = false;
  int calls = 0;
  int refused = -1;
};
Fuse new_fuse;
Fuse system_fuse;

void* New(size_t bytes, size_t alignment) {
  void* pointer = nullptr;
  if (new_fuse.Blows() || posix_memalign(&pointer, alignment, bytes) != 0) {
    throw std::bad_alloc();
  }
  return pointer;
}

}  // namespace

void* operator new(size_t bytes) { return New(bytes, 16); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  return New(bytes, static_cast<size_t>(alignment));
}
void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  return std::malloc(bytes);
}
void operator delete(void* pointer) noexcept { std::free(pointer); }
void operator delete(void* pointer, size_t) noexcept { std::free(pointer); }
void operator delete(void* pointer, std::align_val_t) noexcept {
  std::free(pointer);
}
void operator delete(void* pointer, size_t, std::align_val_t) noexcept {
  std::free(pointer);
}

namespace bfc::test {
namespace {

using internal::System;

class FusedSystem : public System {
 public:
  FusedSystem() { Replace(this); }
  virtual ~FusedSystem() { Replace(nullptr); }

  int Map(uintptr_t& address, size_t bytes, int protection,
          int flags) override {
    if (!system_fuse.Blows())
      return System::Map(address, bytes, protection, flags);
    // As the kernel may, it removes what it then fails to replace.
    if ((flags & MAP_FIXED) != 0) System::Unmap(address, bytes);
    return ENOMEM;
  }
  int Unmap(uintptr_t address, size_t bytes) override {
    return system_fuse.Blows() ? ENOMEM : System::Unmap(address, bytes);
  }
  int Remap(uintptr_t from, size_t bytes, size_t new_bytes, int flags,
            uintptr_t to) override {
    if (!system_fuse.Blows())
      return System::Remap(from, bytes, new_bytes, flags, to);
    if (to != 0) System::Unmap(to, bytes);
    return EAGAIN;
  }
  int Protect(uintptr_t address, size_t bytes, int protection) override {
    return system_fuse.Blows() ? ENOMEM
                               : System::Protect(address, bytes, protection);
  }
  int Advise(uintptr_t address, size_t bytes, int advice) override {
    return system_fuse.Blows() ? EAGAIN
                               : System::Advise(address, bytes, advice);
  }
};

// Its work is never done until it is waited for, and it needs no operator new.
class LateDevice final : public SimulatedBacking, public StreamEvents {
 public:
  explicit LateDevice(uint64_t& held) : held_(held) {}
  ~LateDevice() override { held_ = held_bytes() + events_; }

  StreamEvents* stream_events() override { return this; }
  std::optional<Event> Record(Stream) override { return Event{++events_}; }
  bool IsDone(Event) override { return false; }
  bool Wait(Event) override { return true; }
  bool Synchronize(Stream) override { return true; }
  void Recycle(Event) override { --events_; }
  size_t largest_block() const override { return KiB(32); }
  bool SynchronizeAll() override { return true; }

 private:
  uint64_t& held_;
  uintptr_t events_ = 0;
};

// Allocates, frees, shares and trims near the limit, whatever is refused. Then
// every byte must still be there to have.
void RunJob(Allocator& allocator, Fuse& fuse) {
  std::mt19937 random(1);
  std::array<std::pair<char*, size_t>, 12> live = {};
  const bool touch = allocator.host_accessible();
  for (int turn = 0; turn < 60; ++turn) {
    const size_t slot = random() % live.size();
    auto& [data, bytes] = live[slot];
    if (touch && data != nullptr) {
      ASSERT_EQ(data[0] + data[bytes - 1], 2 * slot);
    }
    fuse.armed = true;
    if (allocator.Deallocate(data).ok()) {
      bytes = 1 + random() % (size_t{1024} << random() % 10);
      const Request request = {.bytes = bytes,
                               .alignment = random() % 4 == 0 ? KiB(8) : 0,
                               .stream = Stream{random() % 3}};
      data = static_cast<char*>(allocator.Allocate(request).value_or(nullptr));
    }
    if (random() % 4 == 0) {
      allocator.RecordStream(data, Stream{random() % 3}).IgnoreError();
    }
    if (random() % 20 == 0) allocator.Trim(KiB(300));
    fuse.armed = false;
    if (touch && data != nullptr)
      data[0] = data[bytes - 1] = static_cast<char>(slot);
    ASSERT_EQ(Audit(allocator), "") << "turn " << turn;
  }
  for (const auto& [data, bytes] : live) MustFree(allocator, data);
  allocator.AdvanceSafeFrontier(UINT64_MAX);
  allocator.Trim();
  EXPECT_EQ(allocator.stats().pool_bytes, 0);
  void* all = MustAllocate(allocator, allocator.stats().limit_bytes);
  if (touch) std::memset(all, 1, allocator.stats().limit_bytes);
}

template <typename Job>
void RefuseEachCall(Fuse& fuse, Job job) {
  for (int refused = 0, calls = 1; refused < calls; ++refused) {
    fuse = {.refused = refused};
    job();
    ASSERT_FALSE(testing::Test::HasFailure()) << "call " << refused;
    calls = std::max(calls, fuse.calls);
  }
  EXPECT_GT(fuse.refused, 0);
}

class RefusalTest : public testing::TestWithParam<std::string> {};

TEST_P(RefusalTest, EachSystemCall) {
  const FusedSystem system;
  RefuseEachCall(system_fuse, [&] {
    RunJob(*MustCreate("backing=host,limit=768K," + GetParam()), system_fuse);
  });
}

TEST_P(RefusalTest, EachNewOnTheHost) {
  RefuseEachCall(new_fuse, [&] {
    RunJob(*MustCreate("backing=host,limit=768K," + GetParam()), new_fuse);
  });
}

TEST_P(RefusalTest, EachNewOnADevice) {
  RefuseEachCall(new_fuse, [&] {
    uint64_t left_behind = 1;
    RunJob(*MustCreate("limit=768K," + GetParam(),
                       {std::make_unique<LateDevice>(left_behind)}),
           new_fuse);
    EXPECT_EQ(left_behind, 0);
  });
}

INSTANTIATE_TEST_SUITE_P(, RefusalTest,
                         testing::Values("page_size=64K", "growth=regions",
                                         "growth=fixed", "timestamps=true",
                                         "page_size=16K,keep_free=128K"),
                         [](const auto& info) {
                           return std::to_string(info.index);
                         });

// Loses a stretch to a failed mmap, and cannot get it back at once.
class HolingSystem final : public FusedSystem {
 public:
  int Map(uintptr_t& address, size_t bytes, int protection,
          int flags) override {
    if (!failing) return FusedSystem::Map(address, bytes, protection, flags);
    FusedSystem::Unmap(address, bytes);
    return ENOMEM;
  }
  bool failing = false;
};

TEST(HostHoleTest, AddressesThatAFailedCallUnmappedAreLeftToTheirNewOwner) {
  HolingSystem system;
  auto backing = NewHostBacking();
  Pager& pager = *backing->pager();
  const uintptr_t range = pager.Reserve(MiB(1), KiB(64)).value();
  ASSERT_TRUE(pager.Commit(range, KiB(64)));
  system.failing = true;
  pager.Release(range, KiB(64));
  system.failing = false;

  uintptr_t stranger = range;
  ASSERT_EQ(system.Map(stranger, KiB(64), PROT_READ | PROT_WRITE,
                       MAP_FIXED_NOREPLACE),
            0);
  *reinterpret_cast<char*>(stranger) = 7;
  EXPECT_FALSE(pager.Commit(range, KiB(64)));
  ASSERT_TRUE(system.Unmap(stranger + KiB(32), KiB(32)) == 0);
  pager.Unreserve(range, MiB(1));
  ASSERT_EQ(system.Probe(stranger, KiB(32)), 0);
  EXPECT_EQ(*reinterpret_cast<char*>(stranger), 7);
  system.Unmap(stranger, KiB(32));
}

// Hands out offsets, the lowest first, as a heap of a graphics API does.
class OffsetBacking final : public Backing {
 public:
  explicit OffsetBacking(std::set<uintptr_t>& taken) : taken_(taken) {}

  uint64_t capacity() const override { return MiB(2); }
  bool host_accessible() const override { return false; }
  std::optional<uintptr_t> AcquireRegion(size_t /*bytes*/) override {
    uintptr_t offset = 0;
    while (!taken_.insert(offset).second) offset += MiB(2);
    return offset;
  }
  void ReleaseRegion(uintptr_t address, size_t /*bytes*/) override {
    taken_.erase(address);
  }

 private:
  std::set<uintptr_t>& taken_;
};

TEST(NullRegionTest, ARegionAtZeroIsGivenBackAndNoByteIsLost) {
  std::set<uintptr_t> taken;
  const auto allocator =
      MustCreate("", {std::make_unique<OffsetBacking>(taken)});
  MustFree(*allocator, MustAllocate(*allocator, MiB(2)));
  EXPECT_EQ(allocator->Trim(), MiB(2));
  EXPECT_TRUE(taken.empty());
}

}  // namespace
}  // namespace bfc::test
