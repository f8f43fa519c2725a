#include "allocator/state/state.h"

#include <algorithm>
#include <cstdint>

#include "allocator/state/figures.h"

namespace bfc {

Figures FiguresOf(const State& state) {
  Figures figures = state.stated;
  if (!state.complete) return figures;

  uint64_t in_use = 0;
  uint64_t free = 0;
  uint64_t largest_free = 0;
  uint64_t padding = 0;
  bool padding_known = true;
  for (const Chunk& chunk : state.chunks) {
    if (!chunk.in_use) {
      free += chunk.size;
      largest_free = std::max(largest_free, chunk.size);
      continue;
    }
    in_use += chunk.size;
    padding += chunk.size - std::min(chunk.size, chunk.requested_size);
    padding_known &= chunk.requested_size != 0;
  }
  figures.bytes_in_use = ByteRange::Exactly(in_use);
  figures.free_bytes = ByteRange::Exactly(free);
  figures.largest_free_bytes = ByteRange::Exactly(largest_free);
  if (padding_known) figures.padding_bytes = ByteRange::Exactly(padding);
  return figures;
}

}  // namespace bfc
