// What changed between two states.
#ifndef BFC_DUMP_ANALYSIS_DIFF_H_
#define BFC_DUMP_ANALYSIS_DIFF_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "allocator/state/state.h"

namespace bfc {

struct Amount {
  uint64_t chunks = 0;
  uint64_t bytes = 0;

  bool operator==(const Amount&) const = default;
};

// Of the chunks in use that share an operator, or a size.
template <typename Key>
struct Change {
  Key key;
  Amount before;
  Amount after;
  Amount stayed;

  int64_t growth() const {
    return static_cast<int64_t>(after.bytes - before.bytes);
  }
};

struct ChunkDiff {
  // Only what differs, from the most growth to the most shrinkage.
  std::vector<Change<std::string>> by_operator;
  std::vector<Change<uint64_t>> by_size;

  Amount before;
  Amount after;
  Amount stayed;
  // Chunks of the second state, largest first. One has stayed if the first has
  // a chunk in use of the same address and size, and nothing that both record
  // (operator, requested size, step, action) tells the two apart.
  std::vector<Chunk> stayed_chunks;
};

// Empty unless both lists of chunks are whole.
std::optional<ChunkDiff> DiffChunks(const State& before, const State& after);

// Bounds on the change of the bytes in use, which may be rounded.
struct InUseGrowth {
  int64_t least = 0;
  int64_t most = 0;
};

// Empty if either state lacks the figure.
std::optional<InUseGrowth> GrowthBetween(const State& before,
                                         const State& after);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_DIFF_H_
