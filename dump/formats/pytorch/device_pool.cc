#include "dump/formats/pytorch/device_pool.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>

#include "dump/formats/pytorch/device_record.h"

namespace bfc {
namespace {

using Action = DeviceRecord::Action;
using Segment = DevicePool::Segment;

constexpr uint64_t kSmallMost = 1 << 20;
constexpr uint64_t kLargeLeast = 10 << 20;

class Segments {
 public:
  explicit Segments(const DeviceRecord& device) {
    for (const Region& region : device.segments) {
      Add({.address = region.address, .size = region.size});
    }
    for (const DeviceRecord::Block& block : device.blocks) {
      Segment* segment = Containing(block.chunk.address);
      if (segment == nullptr) continue;
      segment->stream = block.stream;
      segment->pool = block.pool;
      segment->small = block.small;
    }
  }

  Segment* Containing(uint64_t address) {
    const auto next = by_address_.upper_bound(address);
    if (next == by_address_.begin()) return nullptr;
    Segment& segment = std::prev(next)->second;
    return address - segment.address < segment.size ? &segment : nullptr;
  }

  void Add(const Segment& segment) {
    if (segment.size != 0) by_address_[segment.address] = segment;
  }

  // Pages that were unmapped are of a kind with those that they touch.
  void Restore(const DeviceRecord::Entry& release, bool expandable) {
    Segment segment = {.stream = release.stream,
                       .small = release.size <= kLargeLeast};
    for (const uint64_t beside :
         {release.address - 1, release.address + release.size}) {
      const Segment* other = expandable ? Containing(beside) : nullptr;
      if (other != nullptr && other->stream == release.stream) segment = *other;
    }
    segment.address = release.address;
    segment.size = release.size;
    Add(segment);
  }

  void Remove(uint64_t begin, uint64_t end) {
    while (begin < end && Containing(begin) != nullptr) {
      const Segment whole = *Containing(begin);
      const uint64_t whole_end = whole.address + whole.size;
      by_address_.erase(whole.address);
      Segment part = whole;
      part.size = begin - whole.address;
      Add(part);
      part.address = end;
      part.size = whole_end - std::min(end, whole_end);
      Add(part);
      begin = std::max(begin, whole_end);
    }
  }

  const std::map<uint64_t, Segment>& all() const { return by_address_; }

 private:
  std::map<uint64_t, Segment> by_address_;
};

}  // namespace

DevicePool TracePool(const DeviceRecord& device) {
  DevicePool pool;
  pool.pool_of_entry.resize(device.trace.size());
  Segments segments(device);
  for (size_t i = device.trace.size(); i-- > 0;) {
    const DeviceRecord::Entry& entry = device.trace[i];
    switch (entry.action) {
      case Action::kAllocate:
      case Action::kFree:
        if (Segment* segment = segments.Containing(entry.address)) {
          pool.pool_of_entry[i] = segment->pool;
          segment->small = entry.size <= kSmallMost;
        }
        break;
      case Action::kAddSegment:
      case Action::kMapPages:
        segments.Remove(entry.address, entry.address + entry.size);
        break;
      case Action::kRelease:
        segments.Restore(entry, device.expandable);
        break;
      case Action::kAwaitStream:
      case Action::kOutOfMemory:
        break;
    }
  }
  for (const auto& [address, segment] : segments.all()) {
    pool.at_start.push_back(segment);
  }
  return pool;
}

}  // namespace bfc
