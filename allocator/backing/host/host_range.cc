#include "allocator/backing/host/host_range.h"

#include <linux/mman.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>

#include "allocator/backing/address_set.h"
#include "allocator/platform/host_limits.h"
#include "allocator/platform/host_mapping.h"

namespace bfc::internal {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;
// Without MAP_NORESERVE, fork fails once a mapping is larger than the machine.
constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
// Less than this is quicker to release and fault in again.
constexpr size_t kSmallestMove = 16 << 10;

std::atomic<size_t> process_seams = 0;
// Not a function's static, whose lock a forked child could inherit held.
std::atomic<size_t> seam_budget = 0;
std::atomic<bool> kernel_can_move = true;

// An older kernel unmaps a move's target before it notices that the source
// spans mappings, as it may after a fork or a user's mlock. Growing the source
// in place makes the same check, and always fails: the guard page is in the
// way.
bool IsOneMapping(AddressRun run) {
  return mremap(AsPointer(run.begin), run.bytes(),
                run.bytes() + SystemPageBytes(), 0) == MAP_FAILED &&
         errno == ENOMEM;
}

}  // namespace

std::unique_ptr<HostRange> HostRange::Reserve(size_t bytes, size_t page_size) {
  const size_t guarded = bytes + SystemPageBytes();
  if (guarded < bytes) return nullptr;
  const std::optional<uintptr_t> address =
      MapAligned(guarded, page_size, PROT_NONE, kFlags);
  if (!address) return nullptr;
  if (seam_budget == 0) seam_budget = MaxMapCount() / 8;
  return std::unique_ptr<HostRange>(new HostRange(
      {*address, *address + guarded}, page_size >= kHugePageBytes));
}

HostRange::HostRange(AddressRun mapped, bool huge)
    : mapped_(mapped), huge_(huge), open_end_(mapped.begin) {
  AdviseHugePages(mapped_, huge_);
  vacant_.Add(mapped_);
}

HostRange::~HostRange() {
  munmap(AsPointer(mapped_.begin), mapped_.bytes());
  process_seams -= seams_.size();
}

bool HostRange::Commit(AddressRun pages) {
  if (!Open(pages)) return false;
  vacant_.Remove(pages);
  return true;
}

void HostRange::Release(AddressRun pages) {
  DropPages(pages);
  Vacate(pages);
}

bool HostRange::Move(AddressRun pages, HostRange& target, uintptr_t to) {
  const AddressRun destination = {to, to + pages.bytes()};
  if (pages.bytes() < kSmallestMove || !kernel_can_move ||
      !CanAfford(SeamsInside(pages) + 2) || !target.Open(destination)) {
    return false;
  }
  for (uintptr_t next = pages.begin; next < pages.end;) {
    const auto seam = seams_.upper_bound(next);
    const AddressRun piece = {
        next, seam == seams_.end() ? pages.end : std::min(*seam, pages.end)};
    if (!target.Receive(piece, to + (next - pages.begin))) {
      // Contents need not survive, so fresh pages can finish what has begun.
      if (next == pages.begin || !target.Open(destination)) return false;
      DropPages({next, pages.end});
      break;
    }
    next = piece.end;
  }
  target.vacant_.Remove(destination);
  Vacate(pages);
  return true;
}

// This is where `ulimit -d` and strict overcommit refuse.
bool HostRange::Open(AddressRun pages) {
  const uintptr_t begin = std::min(pages.begin, open_end_);
  if (mprotect(AsPointer(begin), pages.end - begin, kReadWrite) != 0) {
    return false;
  }
  open_end_ = std::max(open_end_, pages.end);
  return true;
}

void HostRange::Vacate(AddressRun pages) {
  const AddressRun run = vacant_.Add(pages);
  if (run.end == mapped_.end) {
    // Closing the top gives back its page tables and its commit charge.
    if (!MapAfresh(run, PROT_NONE)) return;
    open_end_ = run.begin;
    if (SeamsInside(run) == 0) return;
    EraseSeamsInside(run);
    AddSeam(run.begin);
    return;
  }
  const size_t new_seams = 2 - seams_.count(run.begin) - seams_.count(run.end);
  if (SeamsInside(run) > new_seams && MapAfresh(run, kReadWrite)) {
    EraseSeamsInside(run);
    AddSeam(run.begin);
    AddSeam(run.end);
  }
}

bool HostRange::MapAfresh(AddressRun run, int protection) {
  if (mmap(AsPointer(run.begin), run.bytes(), protection, kFlags | MAP_FIXED,
           -1, 0) == MAP_FAILED) {
    PlugHole(run);
    return false;
  }
  AdviseHugePages(run, huge_);
  return true;
}

// A call that fails to replace a mapping may have removed it all the same.
void HostRange::PlugHole(AddressRun run) {
  void* const plug = mmap(AsPointer(run.begin), run.bytes(), PROT_NONE,
                          kFlags | MAP_FIXED_NOREPLACE, -1, 0);
  if (plug == AsPointer(run.begin)) {
    AdviseHugePages(run, huge_);
    AddSeam(run.begin);
    AddSeam(run.end);
  } else if (plug != MAP_FAILED) {
    munmap(plug, run.bytes());  // Before Linux 4.17 the address is a hint.
  }
}

bool HostRange::Receive(AddressRun piece, uintptr_t to) {
  if (!IsOneMapping(piece)) return false;
  const AddressRun destination = {to, to + piece.bytes()};
  if (mremap(AsPointer(piece.begin), piece.bytes(), piece.bytes(),
             MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP,
             AsPointer(to)) == MAP_FAILED) {
    if (errno == EINVAL) kernel_can_move = false;  // Before Linux 5.7.
    PlugHole(destination);
    return false;
  }
  EraseSeamsInside(destination);
  AddSeam(destination.begin);
  AddSeam(destination.end);
  return true;
}

bool HostRange::CanAfford(size_t seams) const {
  // Small pages gain least from moving, so they leave half to the large ones.
  return process_seams + seams <=
         (huge_ ? seam_budget.load() : seam_budget / 2);
}

void HostRange::AddSeam(uintptr_t address) {
  if (address != mapped_.begin && seams_.insert(address).second) {
    ++process_seams;
  }
}

size_t HostRange::SeamsInside(AddressRun run) const {
  return std::distance(seams_.upper_bound(run.begin),
                       seams_.lower_bound(run.end));
}

void HostRange::EraseSeamsInside(AddressRun run) {
  process_seams -= SeamsInside(run);
  seams_.erase(seams_.upper_bound(run.begin), seams_.lower_bound(run.end));
}

}  // namespace bfc::internal
