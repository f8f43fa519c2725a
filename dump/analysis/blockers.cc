#include "dump/analysis/blockers.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "allocator/state/state.h"

namespace bfc {

std::optional<Blockers> FindBlockers(const State& state, uint64_t request) {
  const std::vector<Chunk>& chunks = state.chunks;
  std::optional<Blockers> best;
  Blockers run;
  auto region = state.regions.begin();
  for (size_t i = 0; i < chunks.size(); ++i) {
    const Chunk& last = chunks[i];
    bool starts_anew = i == 0 || chunks[i - 1].end() != last.address;
    for (; region != state.regions.end() && region->address <= last.address;
         ++region) {
      starts_anew = true;
    }
    if (starts_anew) run = {.begin = i};

    run.end = i + 1;
    run.run_bytes += last.size;
    run.live_bytes += last.in_use ? last.size : 0;
    run.live_chunks += last.in_use;
    // The shortest run that ends here is also the cheapest.
    while (run.begin < i && run.run_bytes - chunks[run.begin].size >= request) {
      const Chunk& first = chunks[run.begin++];
      run.run_bytes -= first.size;
      run.live_bytes -= first.in_use ? first.size : 0;
      run.live_chunks -= first.in_use;
    }
    if (run.run_bytes >= request &&
        (!best || std::tie(run.live_bytes, run.live_chunks) <
                      std::tie(best->live_bytes, best->live_chunks))) {
      best = run;
    }
  }
  return best;
}

}  // namespace bfc
