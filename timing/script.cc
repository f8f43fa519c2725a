#include "timing/script.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "dump/model/history.h"

namespace bfc::internal {

Script ScriptOf(const History& history) {
  Script script;
  std::vector<std::optional<uint32_t>> slot_of(history.buffers.size());
  // Reusing slots keeps the player's table of pointers in the cache.
  std::vector<uint32_t> vacant;
  for (const Event& event : history.events) {
    const Buffer& buffer = history.buffers[event.buffer];
    if (buffer.bytes == 0) continue;
    std::optional<uint32_t>& slot = slot_of[event.buffer];
    if (event.kind == Event::Kind::kFree) {
      script.loop.push_back({.slot = *slot});
      vacant.push_back(*slot);
      slot.reset();
      continue;
    }
    if (vacant.empty()) vacant.push_back(script.slots++);
    slot = vacant.back();
    vacant.pop_back();
    const int log2 = std::countr_zero(std::max<uint64_t>(buffer.alignment, 1));
    script.loop.push_back({buffer.bytes, *slot, static_cast<uint8_t>(log2)});
  }
  for (const std::optional<uint32_t>& slot : slot_of) {
    if (slot) script.loop.push_back({.slot = *slot});
  }
  return script;
}

LivePeak FindLivePeak(const Script& script) {
  std::vector<uint64_t> bytes_in(script.slots);
  uint64_t live = 0;
  const auto play = [&](const Step& step) {
    live += step.bytes - bytes_in[step.slot];
    bytes_in[step.slot] = step.bytes;
  };
  std::ranges::for_each(script.setup, play);
  LivePeak peak{.bytes = live};
  for (size_t i = 0; i < script.loop.size(); ++i) {
    play(script.loop[i]);
    if (live > peak.bytes) peak = {live, i + 1};
  }
  return peak;
}

}  // namespace bfc::internal
