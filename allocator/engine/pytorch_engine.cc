// The calls that change the pool. pytorch_figures.cc has those that look at it.
#include "allocator/engine/pytorch_engine.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "allocator/base/byte_size.h"
#include "allocator/base/error.h"
#include "allocator/engine/misuse.h"
#include "allocator/platform/fork_guard.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

// Holds the mutex for a call that may write to the journal.
class PyTorchEngine::Turn {
 public:
  explicit Turn(PyTorchEngine& engine) : engine_(engine) { engine.LockAll(); }
  ~Turn() {
    const bool full = engine_.page_.full();
    engine_.UnlockAll();
    try {
      if (full) engine_.CutJournal(/*wait=*/true);
    } catch (const std::bad_alloc&) {
      return;  // The next call tries again.
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  PyTorchEngine& engine_;
};

PyTorchEngine::PyTorchEngine(const Options& options, Hooks hooks)
    : Engine(options, std::move(hooks)),
      cache_(PyTorchRules(*options.pytorch, options.growth == Growth::kPaged),
             supply(), [this] { return Quiesce(); }),
      waits_(cache_, device(), supply()) {
  JoinForkGuard(this);
}

PyTorchEngine::~PyTorchEngine() { Stop(); }

absl::StatusOr<Address> PyTorchEngine::Attempt(const Request& request,
                                               NoRoom no_room) {
  const Turn turn(*this);
  if (!cache_.HasPool(request.pool)) return NoSuchPoolError(request.pool);
  const OpLabel& label = ThreadState::Current().label;
  waits_.Poll();
  Block block = cache_.Allocate(request, label);
  if (!block && !device().capturing()) {
    waits_.Drain();
    supply().ForgetRefusals();
    block = cache_.EmptyAndAllocate(request, label);
  }
  if (block) return Announce(block, request.alignment);
  last_failure_ = request;
  no_room(nullptr);
  return kNoAddress;
}

absl::Status PyTorchEngine::AttemptAt(Address address, const Request& request) {
  const Turn turn(*this);
  if (!cache_.HasPool(request.pool)) return NoSuchPoolError(request.pool);
  const Bytes bytes{request.bytes};
  const PyTorchBlockPool* block_pool = cache_.BlockPoolAt(address);
  Block block;
  if (block_pool != nullptr && block_pool->key().pool == request.pool) {
    block = cache_.AllocateAt(Extent::At(address, cache_.rules().Round(bytes)),
                              bytes, ThreadState::Current().label);
  }
  if (!block) {
    return MakeError(Error::kInvalidArgument,
                     "that is not a free stretch of the pool");
  }
  Announce(block, request.alignment);
  return absl::OkStatus();
}

Address PyTorchEngine::Announce(Block block, size_t alignment) {
  peak_in_use_ = std::max(peak_in_use_, cache_.usage().bytes_in_use);
  peak_requested_ = std::max(peak_requested_, cache_.usage().requested_bytes);
  const ChunkRecord& chunk = block.chunk();
  supply().poisoner().Allow(
      Extent::At(chunk.address, cache_.RequestedOf(chunk)));
  if (recording() || !observers().empty()) {
    const Allocation allocation = Describe(block);
    for (Observer* observer : observers()) {
      observer->OnAllocate(allocation, alignment);
    }
    if (recording()) {
      page_.Append(JournalEntry::Kind::kAllocate, allocation, alignment);
    }
  }
  return chunk.address;
}

absl::Status PyTorchEngine::Free(Address address,
                                 std::optional<Stream> stream) {
  const Turn turn(*this);
  const Block block = cache_.FindLive(address);
  if (!block) return NotLiveError(address);
  if (stream) waits_.AddUser(block, *stream);
  if (recording() || !observers().empty()) {
    Allocation allocation = Describe(block);
    if (stream) allocation.stream = stream;
    for (Observer* observer : observers()) observer->OnFree(allocation);
    if (recording()) page_.Append(JournalEntry::Kind::kFree, allocation);
  }
  supply().poisoner().Forbid(block.chunk().extent());
  waits_.Free(block);
  return absl::OkStatus();
}

absl::Status PyTorchEngine::AddStream(Address address, Stream stream) {
  if (address == kNoAddress) return absl::OkStatus();
  const MutexLock lock(mutex_);
  const Block block = cache_.FindLive(address);
  if (!block) return NotLiveError(address);
  waits_.AddUser(block, stream);
  return absl::OkStatus();
}

absl::StatusOr<Allocation> PyTorchEngine::Describe(Address address) {
  const MutexLock lock(mutex_);
  const Block block = cache_.FindLive(address);
  if (!block) return NotLiveError(address);
  return Describe(block);
}

absl::Status PyTorchEngine::NotLiveError(Address address) const {
  const PyTorchBlockPool* block_pool = cache_.BlockPoolAt(address);
  return BadPointerError(block_pool != nullptr ? &block_pool->arena() : nullptr,
                         address);
}

absl::StatusOr<Pool> PyTorchEngine::CreatePool() {
  const MutexLock lock(mutex_);
  return cache_.CreatePool();
}

absl::Status PyTorchEngine::ReleasePool(Pool pool) {
  const MutexLock lock(mutex_);
  if (pool == Pool::kCommon || !cache_.HasPool(pool)) {
    return NoSuchPoolError(pool);
  }
  cache_.ReleasePool(pool);
  return absl::OkStatus();
}

bool PyTorchEngine::Quiesce() {
  if (device().capturing()) return false;
  return !device().has_streams() || device().events().SynchronizeAll();
}

void PyTorchEngine::PollStreams() {
  const MutexLock lock(mutex_);
  waits_.Poll();
}

Bytes PyTorchEngine::ReleaseDownTo(Bytes target) {
  const MutexLock lock(mutex_);
  return TrimLocked(target);
}

Bytes PyTorchEngine::TrimLocked(Bytes target) {
  const Bytes held = supply().ledger().held;
  if (held <= target) return kNoBytes;
  waits_.Drain();
  try {
    return cache_.ReleaseIdle(held - target);
  } catch (const std::bad_alloc&) {
    return held - supply().ledger().held;
  }
}

absl::Status PyTorchEngine::ChangeLimit(Bytes limit) {
  const MutexLock lock(mutex_);
  if (const Bytes held = supply().ledger().held; held > limit) {
    waits_.Drain();
    Bytes needed = held - cache_.ReleasableBytes();
    if (needed <= limit) needed = held - TrimLocked(limit);
    if (needed > limit) {
      return MakeError(Error::kOutOfMemory,
                       absl::StrCat("live and pending buffers keep ",
                                    FormatSize(Raw(needed)),
                                    " held, so the limit cannot fall to ",
                                    FormatSize(Raw(limit))));
    }
  }
  supply().SetLimit(limit);
  return absl::OkStatus();
}

std::optional<PyTorchEngine::Segment> PyTorchEngine::RestoreSegment(
    const Request& request, bool small, Bytes offset, Bytes size) {
  const MutexLock lock(mutex_);
  const RegionRecord* region =
      cache_.BlockPoolFor({request.pool, request.stream, small})
          .Restore(offset, size);
  if (region == nullptr) return std::nullopt;
  return Segment{region->extent.begin, region->ordinal};
}

bool PyTorchEngine::RestoreBlock(Extent block, Bytes bytes) {
  const Turn turn(*this);
  const Block placed =
      cache_.AllocateAt(block, bytes, ThreadState::Current().label);
  if (placed) Announce(placed, 0);
  return static_cast<bool>(placed);
}

void PyTorchEngine::RankNextSegment(uint16_t rank) {
  const MutexLock lock(mutex_);
  cache_.RankNextSegment(rank);
}

}  // namespace bfc::internal
