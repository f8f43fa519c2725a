#include "allocator/engine/misuse.h"

#include <bit>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "allocator/allocation.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/extent.h"
#include "allocator/engine/shard_set.h"
#include "allocator/error.h"
#include "allocator/op_scope.h"

namespace bfc::internal {

absl::Status CheckRequest(const Request& request) {
  if (request.alignment != 0 && !std::has_single_bit(request.alignment)) {
    return MakeError(Error::kBadAlignment,
                     absl::StrFormat("%d is not a power of two; pass one, or 0 "
                                     "for the default of 256",
                                     request.alignment));
  }
  if (request.alignment > kMaxBytes) {
    return MakeError(Error::kBadAlignment,
                     absl::StrFormat("%d is more than any memory can be "
                                     "aligned to; the most is 2^60",
                                     request.alignment));
  }
  if (request.bytes > kMaxBytes) {
    return MakeError(Error::kSizeOverflow,
                     absl::StrFormat("%d bytes is more than 2^60; look for a "
                                     "negative or overflowing size",
                                     request.bytes));
  }
  return absl::OkStatus();
}

absl::Status PerThreadStreamError() {
  return MakeError(
      Error::kInvalidArgument,
      "cudaStreamPerThread is not one stream; create a stream and pass that");
}

absl::Status BadPointerError(const ShardSet& shards, uint64_t address) {
  for (const auto& shard : shards.all()) {
    const ChunkId id = shard->arena.FindContaining(address);
    if (id == kNoChunk) continue;
    const ChunkRecord& chunk = shard->arena[id];
    if (chunk.live() && chunk.address != address) {
      return MakeError(
          Error::kInteriorPointer,
          absl::StrFormat(
              "%#x is at offset %d of buffer %d, made by \"%s\", which begins "
              "at %#x; nothing was changed",
              address, address - chunk.address, chunk.allocation_id,
              absl::Utf8SafeCEscape(OpName::FromId(chunk.op_name).text()),
              chunk.address));
    }
    if (address % kGranule == 0) {
      return MakeError(
          Error::kDoubleFree,
          absl::StrFormat("%#x is already free; nothing was changed", address));
    }
  }
  return MakeError(Error::kForeignPointer,
                   absl::StrFormat("%#x is not a buffer of this allocator; "
                                   "nothing was changed",
                                   address));
}

}  // namespace bfc::internal
