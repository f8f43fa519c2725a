// A workload decoded ahead of time, so that playing it costs next to nothing.
#ifndef BFC_TIMING_SCRIPT_H_
#define BFC_TIMING_SCRIPT_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dump/model/history.h"

namespace bfc::internal {

// Allocates `bytes` into a slot, or frees the slot's buffer if `bytes` is 0.
struct Step {
  uint64_t bytes = 0;
  uint32_t slot = 0;
  uint8_t alignment_log2 = 0;

  size_t alignment() const { return size_t{1} << alignment_log2; }
};

struct Script {
  std::vector<Step> setup;  // Played once, untimed.
  // Leaves the same slots full as it found, so it can be played again.
  std::vector<Step> loop;
  uint32_t slots = 0;
};

// The whole history as a loop, which ends by freeing what is still alive.
// Buffers of 0 bytes are left out. Streams and threads are ignored.
Script ScriptOf(const History& history);

struct LivePeak {
  uint64_t bytes = 0;
  size_t steps = 0;  // How much of the loop has been played by then.
};
LivePeak FindLivePeak(const Script& script);

}  // namespace bfc::internal

#endif  // BFC_TIMING_SCRIPT_H_
