// How a buffer changes its size: in place, by its pages, or else by a copy.
#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/base/allocation.h"
#include "allocator/base/error.h"
#include "allocator/base/format.h"
#include "allocator/base/units.h"
#include "allocator/engine/checker.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/misuse.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

absl::StatusOr<Address> Engine::AttemptResize(Address address, Bytes /*bytes*/,
                                              bool /*may_move*/) {
  if (absl::Status status = Describe(address).status(); !status.ok())
    return status;
  return kNoAddress;
}

absl::Status Engine::Resize(void* pointer, size_t bytes) try {
  if (absl::Status status = CheckRequest({.bytes = bytes}); !status.ok())
    return status;
  if (pointer == nullptr || bytes == 0) {
    return MakeError(Error::kInvalidArgument,
                     "only a buffer can be resized, and to 1 byte or more");
  }
  const absl::StatusOr<Address> address =
      checked()
          ? ResizeChecked(AddressOf(pointer), Bytes{bytes})
          : AttemptResize(AddressOf(pointer), Bytes{bytes}, /*may_move=*/false);
  if (!address.ok() || *address != kNoAddress) return address.status();
  return MakeError(Error::kOutOfMemory,
                   Format("the buffer at %p cannot have %d bytes where it is",
                          pointer, bytes));
} catch (const std::bad_alloc&) {
  return NoHostMemoryError();
}

absl::StatusOr<void*> Engine::Reallocate(void* pointer, size_t bytes,
                                         size_t alignment) try {
  Request request = {.bytes = bytes, .alignment = alignment};
  if (pointer == nullptr) return Allocate(request);
  if (absl::Status status = CheckRequest(request); !status.ok()) return status;
  const Address address = AddressOf(pointer);
  const Bytes unit = std::max(Bytes{alignment}, kGranule);
  const bool aligned = IsAligned(address, unit);
  // Under check it always moves, which shows up the pointers to the old place.
  if (bytes != 0 && aligned && !checked()) {
    const absl::StatusOr<Address> resized =
        AttemptResize(address, Bytes{bytes}, unit <= supply_.unit());
    if (!resized.ok()) return resized.status();
    if (*resized != kNoAddress) return PointerTo(*resized);
  }

  const absl::StatusOr<Allocation> old = Find(address);
  if (!old.ok()) return old.status();
  if (checked()) {
    absl::Status overrun = Checker::Inspect(checker_->Find(address).value());
    if (!overrun.ok()) return overrun;
  }
  OpLabel& label = ThreadState::Current().label;
  const absl::Cleanup restore = [&, own = std::exchange(label, old->label)] {
    label = own;
  };
  request.stream = old->stream;
  request.pool = old->pool;
  const bool can_stay =
      aligned && bytes != 0 && bytes <= old->requested_bytes && !checked();
  absl::StatusOr<void*> moved =
      can_stay ? AllocateQuietly(request) : Allocate(request);
  if (can_stay && moved.value_or(nullptr) == nullptr) {
    Resize(pointer, bytes).IgnoreError();  // At worst it stays too large.
    return pointer;
  }
  if (!moved.ok()) return moved;
  if (supply_.host_accessible() && bytes != 0) {
    std::memcpy(*moved, pointer, std::min<size_t>(bytes, old->requested_bytes));
  }
  // A finding of the checker's waits for the next free that can report it.
  (checked() ? checker_->Retire(address) : Deallocate(pointer, std::nullopt))
      .IgnoreError();
  StopKeepingBack(Checker::kMostKeptBack);
  return moved;
} catch (const std::bad_alloc&) {
  return NoHostMemoryError();
}

}  // namespace bfc::internal
