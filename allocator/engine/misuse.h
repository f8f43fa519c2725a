// The errors for calls that are wrong in themselves.
#ifndef BFC_ALLOCATOR_ENGINE_MISUSE_H_
#define BFC_ALLOCATOR_ENGINE_MISUSE_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "allocator/allocation.h"
#include "allocator/engine/shard_set.h"

namespace bfc::internal {

absl::Status CheckRequest(const Request& request);

// CUDA's per-thread handle means another stream on each thread, so work that
// one thread queued would look to the next like its own.
inline bool IsPerThread(const Options& options, std::optional<Stream> stream) {
  return stream == Stream{2} && options.backing == BackingKind::kCuda;
}
absl::Status PerThreadStreamError();

// Says what `address` is, given that it is not a live buffer. Requires that all
// shards are locked.
absl::Status BadPointerError(const ShardSet& shards, uint64_t address);

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_MISUSE_H_
