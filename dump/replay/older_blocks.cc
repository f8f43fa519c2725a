#include "dump/replay/older_blocks.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <vector>

#include "allocator/base/units.h"
#include "allocator/policy/pytorch_rules.h"
#include "dump/model/history.h"
#include "dump/model/pytorch_record.h"

namespace bfc {

using internal::Bytes;

// A block is its rounded request, unless the rest up to the next border is too
// small to have been split off. A border is the end of a segment, or the start
// of a block that lives at the same time.
void SizeOlderBlocks(History& history) {
  PyTorchRecord& record = *history.pytorch;
  const internal::PyTorchRules rules(record.conf.settings,
                                     record.conf.expandable_segments);
  std::map<uint64_t, uint32_t> unsure;  // Live buffers, by address.
  std::vector<uint64_t> first_borders;
  for (const Event& event : history.events) {
    if (event.kind != Event::Kind::kLiveAtStart) break;
    const Buffer& buffer = history.buffers[event.buffer];
    first_borders.push_back(buffer.address);
    uint64_t& size = record.blocks[event.buffer].size;
    if (size != 0) continue;
    size = Raw(rules.Round(Bytes{buffer.bytes}));
    unsure[buffer.address] = event.buffer;
  }
  for (const PyTorchRecord::Segment& segment : record.segments) {
    first_borders.push_back(segment.address + segment.size);
  }

  const auto note_border = [&](uint64_t border) {
    const auto next = unsure.lower_bound(border);
    if (next == unsure.begin()) return;
    const auto [address, buffer] = *std::prev(next);
    uint64_t& size = record.blocks[buffer].size;
    if (border - address < size ||
        rules.Splits(Bytes{border - address}, Bytes{size}))
      return;
    size = border - address;
    unsure.erase(address);
  };
  std::ranges::sort(first_borders);
  std::ranges::for_each(first_borders, note_border);
  for (const Event& event : history.events) {
    const uint64_t address = history.buffers[event.buffer].address;
    if (event.kind == Event::Kind::kAllocate) note_border(address);
    if (event.kind == Event::Kind::kFree) unsure.erase(address);
  }
}

}  // namespace bfc
