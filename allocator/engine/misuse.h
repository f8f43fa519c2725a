// The errors for calls that are wrong in themselves, or cannot be made.
#ifndef BFC_ALLOCATOR_ENGINE_MISUSE_H_
#define BFC_ALLOCATOR_ENGINE_MISUSE_H_

#include "absl/status/status.h"
#include "allocator/base/allocation.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"

namespace bfc::internal {

absl::Status CheckRequest(const Request& request);

// Says what `address` is, given that it is not a live buffer. `arena` is the
// one whose regions hold it, or null.
absl::Status BadPointerError(const Arena* arena, Address address);

absl::Status NoSuchPoolError(Pool pool);
// Building it needs memory too, so it may throw std::bad_alloc in its turn.
absl::Status NoHostMemoryError();

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_MISUSE_H_
