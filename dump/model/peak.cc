#include "dump/model/peak.h"

#include <cstddef>
#include <cstdint>

#include "dump/model/history.h"

namespace bfc {

Peak FindPeak(const History& history) {
  Peak peak;
  uint64_t live = 0;
  for (size_t i = 0; i < history.events.size(); ++i) {
    const Event& event = history.events[i];
    const uint64_t bytes = history.buffers[event.buffer].bytes;
    live = event.kind == Event::Kind::kFree ? live - bytes : live + bytes;
    if (live > peak.bytes) peak = {live, i + 1, event.step};
  }
  return peak;
}

}  // namespace bfc
