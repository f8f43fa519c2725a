#include "allocator/engine/misuse.h"

#include <bit>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "allocator/base/allocation.h"
#include "allocator/base/error.h"
#include "allocator/base/format.h"
#include "allocator/base/op_name.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"

namespace bfc::internal {

absl::Status CheckRequest(const Request& request) {
  if (request.alignment != 0 && !std::has_single_bit(request.alignment)) {
    return MakeError(Error::kBadAlignment,
                     Format("%d is not a power of two; pass one, or 0 "
                            "for the default of 256",
                            request.alignment));
  }
  if (Bytes{request.alignment} > kMaxBytes) {
    return MakeError(Error::kBadAlignment,
                     Format("%d is more than any memory can be "
                            "aligned to; the most is 2^60",
                            request.alignment));
  }
  if (Bytes{request.bytes} > kMaxBytes) {
    return MakeError(Error::kSizeOverflow,
                     Format("%d bytes is more than 2^60; look for a "
                            "negative or overflowing size",
                            request.bytes));
  }
  return absl::OkStatus();
}

absl::Status BadPointerError(const Arena* arena, Address address) {
  const ChunkId id = arena ? arena->FindContaining(address) : kNoChunk;
  if (id != kNoChunk) {
    const ChunkRecord& chunk = (*arena)[id];
    if (chunk.state() < ChunkState::kLeaving && chunk.address != address) {
      return MakeError(
          Error::kInteriorPointer,
          Format(
              "%#x is at offset %d of buffer %d, made by \"%s\", which begins "
              "at %#x; nothing was changed",
              Raw(address), Raw(address - chunk.address), chunk.allocation_id,
              absl::Utf8SafeCEscape(OpName::FromId(chunk.op_name).text()),
              Raw(chunk.address)));
    }
    if (IsAligned(address, kGranule)) {
      return MakeError(
          Error::kDoubleFree,
          Format("%#x is already free; nothing was changed", Raw(address)));
    }
  }
  return MakeError(Error::kForeignPointer,
                   Format("%#x is not a buffer of this allocator; "
                          "nothing was changed",
                          Raw(address)));
}

absl::Status NoHostMemoryError() {
  return MakeError(Error::kOutOfMemory,
                   "the host has no memory left for bookkeeping");
}

absl::Status NoSuchPoolError(Pool pool) {
  return MakeError(Error::kInvalidArgument,
                   Format("pool %d was never created, or has been released",
                          static_cast<uint64_t>(pool)));
}

}  // namespace bfc::internal
