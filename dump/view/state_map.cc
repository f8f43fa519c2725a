#include "dump/view/state_map.h"

#include <cstdint>

namespace bfc::view {

StateMap MapState(const State& state) {
  StateMap map;
  auto next = state.regions.begin();
  bool last_is_invented = false;
  for (const Chunk& chunk : state.chunks) {
    for (; next != state.regions.end() && next->address <= chunk.address;
         ++next) {
      map.regions.push_back(*next);
      last_is_invented = false;
    }
    const Region last = map.regions.empty() ? Region{} : map.regions.back();
    const uint64_t last_end = last.address + last.size;
    if (last_is_invented && chunk.address == last_end) {
      map.regions.back().size += chunk.size;
    } else if (map.regions.empty() || chunk.end() > last_end) {
      map.regions.push_back({chunk.address, chunk.size});
      last_is_invented = true;
    }
    map.chunks.push_back({static_cast<uint32_t>(map.regions.size() - 1),
                          chunk.address - map.regions.back().address,
                          chunk.size});
  }
  map.regions.insert(map.regions.end(), next, state.regions.end());
  return map;
}

}  // namespace bfc::view
