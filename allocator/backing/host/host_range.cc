#include "allocator/backing/host/host_range.h"

#include <linux/mman.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <new>
#include <optional>

#include "allocator/backing/host/host_mapping.h"
#include "allocator/base/extent.h"
#include "allocator/base/units.h"
#include "allocator/platform/host_limits.h"
#include "allocator/platform/system.h"

namespace bfc::internal {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;
// MREMAP_DONTUNMAP, which the oldest supported headers lack.
constexpr int kKeepSourceMapped = 4;
// Without it, fork fails once a mapping is larger than the machine.
constexpr int kFlags = MAP_NORESERVE;
// Less than this is quicker to release and fault in again.
constexpr Bytes kSmallestMove{16 << 10};

std::atomic<size_t> process_seams = 0;
// Not a function's static, whose lock a forked child could inherit held.
std::atomic<size_t> seam_budget = 0;
std::atomic<bool> kernel_can_move = true;

// An older kernel unmaps a move's target before it notices that the source
// spans mappings, as it may after a fork or a user's mlock. Growing the source
// in place makes the same check, and always fails: the guard page is in the
// way.
bool IsOneMapping(Extent run) {
  return System::Get().Remap(Raw(run.begin), Raw(run.size()),
                             Raw(run.size() + SystemPage()), 0, 0) == ENOMEM;
}

}  // namespace

std::unique_ptr<HostRange> HostRange::Reserve(Bytes size, Bytes page_size) {
  const Bytes guarded = size + SystemPage();
  if (guarded < size) return nullptr;
  if (seam_budget == 0) seam_budget = MaxMapCount() / 8;
  std::unique_ptr<HostRange> range(new HostRange(page_size >= kHugePage));
  range->vacant_.Reserve();
  const std::optional<Address> address =
      MapAligned(guarded, page_size, PROT_NONE, kFlags);
  if (!address) return nullptr;
  range->mapped_ = range->vacant_.Add(Extent::At(*address, guarded));
  range->open_end_ = *address;
  AdviseHugePages(range->mapped_, range->huge_);
  return range;
}

HostRange::~HostRange() {
  Address end = mapped_.end;
  holes_.VisitDownwards(mapped_, [&](Extent hole) {
    Unmap({hole.end, end});
    end = hole.begin;
    return true;
  });
  Unmap({mapped_.begin, end});
  process_seams -= seams_.size();
}

bool HostRange::Commit(Extent pages) {
  vacant_.Reserve();
  if (!Open(pages)) return false;
  vacant_.Remove(pages);
  return true;
}

void HostRange::Release(Extent pages) {
  DropPages(pages);
  Vacate(pages);
}

bool HostRange::Move(Extent pages, HostRange& target, Address to) {
  const Extent destination = Extent::At(to, pages.size());
  target.vacant_.Reserve();
  target.holes_.Reserve(2);
  if (pages.size() < kSmallestMove || !kernel_can_move ||
      !CanAfford(SeamsInside(pages) + 2) || !target.Open(destination)) {
    return false;
  }
  for (Address next = pages.begin; next < pages.end;) {
    const Extent piece = PieceAt(next, pages);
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

bool HostRange::Carry(Extent pages, HostRange& target, Address to) {
  const Extent destination = Extent::At(to, pages.size());
  target.vacant_.Reserve();
  target.holes_.Reserve(2);
  if (!target.Open(destination)) return false;
  bool remaps = kernel_can_move && CanAfford(SeamsInside(pages) + 2);
  for (Address next = pages.begin; next < pages.end;) {
    const Address into = to + (next - pages.begin);
    if (remaps) {
      const Extent piece = PieceAt(next, pages);
      remaps = target.Receive(piece, into);
      if (remaps) next = piece.end;
      if (remaps || target.Open({into, destination.end})) continue;
      std::memcpy(PointerTo(pages.begin), PointerTo(to), Raw(into - to));
      if (to < into) DropPages({to, into});
      return false;
    }
    // A little at a time, so that the buffer is never there twice.
    const Extent piece = Extent::At(next, kHugePage).Within(pages);
    std::memcpy(PointerTo(into), PointerTo(next), Raw(piece.size()));
    DropPages(piece);
    next = piece.end;
  }
  target.vacant_.Remove(destination);
  Vacate(pages);
  return true;
}

Extent HostRange::PieceAt(Address begin, Extent pages) const {
  const auto seam = seams_.upper_bound(begin);
  return {begin, seam == seams_.end() ? pages.end : std::min(*seam, pages.end)};
}

// This is where `ulimit -d` and strict overcommit refuse.
bool HostRange::Open(Extent pages) {
  pages.begin = std::min(pages.begin, open_end_);
  for (const Extent hole : holes_.Present(pages)) {
    holes_.Reserve();
    if (!PlugHole(hole)) return false;
    holes_.Remove(hole);
  }
  if (System::Get().Protect(Raw(pages.begin), Raw(pages.size()), kReadWrite) !=
      0) {
    return false;
  }
  open_end_ = std::max(open_end_, pages.end);
  return true;
}

void HostRange::Vacate(Extent pages) try {
  holes_.Reserve();
  const Extent run = vacant_.Add(pages);
  if (holes_.BytesIn(run) != kNoBytes) return;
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
    AddSeams(run);
  }
} catch (const std::bad_alloc&) {
  return;  // The memory is gone already; this only saves mappings.
}

bool HostRange::MapAfresh(Extent run, int protection) {
  uintptr_t address = Raw(run.begin);
  if (System::Get().Map(address, Raw(run.size()), protection,
                        kFlags | MAP_FIXED) != 0) {
    MendAfterFailure(run);
    return false;
  }
  AdviseHugePages(run, huge_);
  return true;
}

// A call that fails to replace a mapping may have removed it all the same.
void HostRange::MendAfterFailure(Extent run) {
  if (System::Get().Probe(Raw(run.begin), Raw(run.size())) == 0) return;
  if (!PlugHole(run)) holes_.Add(run);
}

bool HostRange::PlugHole(Extent run) {
  uintptr_t plug = Raw(run.begin);
  if (System::Get().Map(plug, Raw(run.size()), PROT_NONE,
                        kFlags | MAP_FIXED_NOREPLACE) != 0) {
    return false;
  }
  if (Address{plug} != run.begin) {
    // Before Linux 4.17 the address is a hint.
    Unmap(Extent::At(Address{plug}, run.size()));
    return false;
  }
  AdviseHugePages(run, huge_);
  AddSeams(run);
  return true;
}

bool HostRange::Receive(Extent piece, Address to) {
  if (!IsOneMapping(piece)) return false;
  const Extent destination = Extent::At(to, piece.size());
  const int error = System::Get().Remap(
      Raw(piece.begin), Raw(piece.size()), Raw(piece.size()),
      MREMAP_MAYMOVE | MREMAP_FIXED | kKeepSourceMapped, Raw(to));
  if (error != 0) {
    if (error == EINVAL) kernel_can_move = false;  // Before Linux 5.7.
    MendAfterFailure(destination);
    return false;
  }
  EraseSeamsInside(destination);
  AddSeams(destination);
  return true;
}

bool HostRange::CanAfford(size_t seams) const {
  // Small pages gain least from moving, so they leave half to the large ones.
  return process_seams + seams <=
         (huge_ ? seam_budget.load() : seam_budget / 2);
}

void HostRange::AddSeams(Extent run) {
  AddSeam(run.begin);
  AddSeam(run.end);
}

void HostRange::AddSeam(Address address) try {
  if (address != mapped_.begin && seams_.insert(address).second) {
    ++process_seams;
  }
} catch (const std::bad_alloc&) {
  return;  // Receive() finds a seam that is not noted.
}

size_t HostRange::SeamsInside(Extent run) const {
  return std::distance(seams_.upper_bound(run.begin),
                       seams_.lower_bound(run.end));
}

void HostRange::EraseSeamsInside(Extent run) {
  process_seams -= SeamsInside(run);
  seams_.erase(seams_.upper_bound(run.begin), seams_.lower_bound(run.end));
}

}  // namespace bfc::internal
