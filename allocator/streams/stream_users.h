#ifndef BFC_ALLOCATOR_STREAMS_STREAM_USERS_H_
#define BFC_ALLOCATOR_STREAMS_STREAM_USERS_H_

#include <algorithm>
#include <cstddef>
#include <optional>
#include <unordered_map>
#include <vector>

#include "allocator/base/stream.h"
#include "allocator/base/units.h"

namespace bfc::internal {

// The streams that use a live buffer, that of its allocation first.
using StreamList = std::vector<Stream>;

// By address, for the buffers in state kLiveOnStream. Unlike abseil's, this map
// survives std::bad_alloc.
using StreamUsers = std::unordered_map<Address, StreamList>;

inline bool Contains(const StreamList& streams, Stream stream) {
  return std::ranges::find(streams, stream) != streams.end();
}

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_STREAMS_STREAM_USERS_H_
