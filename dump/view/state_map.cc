#include "dump/view/state_map.h"

#include <cstdint>
#include <vector>

#include "allocator/state/figures.h"

namespace bfc::view {
namespace {

// The most that the pool can be; 0 if unknown.
uint64_t PoolBound(const Figures& figures) {
  if (figures.bytes_in_use && figures.free_bytes) {
    return (*figures.bytes_in_use + *figures.free_bytes).high;
  }
  return figures.limit_bytes.value_or(ByteRange{}).high;
}

}  // namespace

StateMap MapState(const State& state, const std::vector<Region>& regions) {
  const uint64_t pool = PoolBound(state.stated);
  StateMap map;
  const auto add = [&map](const Region& region, bool guessed) {
    map.regions.push_back(region);
    map.guessed.push_back(guessed);
  };
  auto next = regions.begin();
  for (const Chunk& chunk : state.chunks) {
    for (; next != regions.end() && next->address <= chunk.address; ++next) {
      add(*next, false);
    }
    const Region last = map.regions.empty() ? Region{} : map.regions.back();
    const uint64_t last_end = last.address + last.size;
    if (!map.guessed.empty() && map.guessed.back() &&
        (chunk.address == last_end || chunk.end() - last.address <= pool)) {
      map.regions.back().size = chunk.end() - last.address;
    } else if (map.regions.empty() || chunk.end() > last_end) {
      add({chunk.address, chunk.size}, true);
    }
    map.chunks.push_back({static_cast<uint32_t>(map.regions.size() - 1),
                          chunk.address - map.regions.back().address,
                          chunk.size});
  }
  for (; next != regions.end(); ++next) add(*next, false);
  return map;
}

}  // namespace bfc::view
