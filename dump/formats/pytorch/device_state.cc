#include "dump/formats/pytorch/device_state.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "dump/formats/check_state.h"

namespace bfc {
namespace {

using Action = DeviceRecord::Action;
using Entry = DeviceRecord::Entry;

// PyTorch's rules. It rounds requests up to 512 bytes. Above 1 MiB they go to
// the large pool, which splits a block only to leave more than 1 MiB, unless
// segments are expandable. Those grow by pages of 2 MiB, or 20 if large.
constexpr uint64_t kGranule = 512;
constexpr uint64_t kSmallMost = 1 << 20;
constexpr uint64_t kSmallPage = 2 << 20;
constexpr uint64_t kLargePage = 20 << 20;

uint64_t Rounded(uint64_t size) {
  return std::max(kGranule, (size + kGranule - 1) / kGranule * kGranule);
}

// The segments and live blocks of a device, run backward.
class Rewinder {
 public:
  explicit Rewinder(const DeviceRecord& device)
      : expandable_(device.expandable) {
    for (const Region& segment : device.segments) {
      ends_[segment.address] = segment.address + segment.size;
    }
    for (const DeviceRecord::Block& block : device.blocks) {
      if (block.chunk.in_use) live_[block.chunk.address] = {block.chunk, false};
    }
  }

  void Undo(const Entry& entry) {
    switch (entry.action) {
      case Action::kAllocate:
        live_.erase(entry.address);
        break;
      case Action::kFree:
        live_[entry.address] = {{.address = entry.address,
                                 .size = Rounded(entry.size),
                                 .requested_size = entry.size,
                                 .in_use = true},
                                true};
        break;
      case Action::kAddSegment:
      case Action::kMapPages:
        RemoveRange(entry.address, entry.address + entry.size);
        break;
      case Action::kRelease:
        AddRange(entry.address, entry.address + entry.size);
        break;
      case Action::kOutOfMemory:
        break;
    }
  }

  void Describe(State& state) && {
    auto next = live_.begin();
    for (const auto& [begin, end] : ends_) {
      state.regions.push_back({begin, end - begin});
      uint64_t cursor = begin;
      bool may_be_padded = false;
      for (; next != live_.end() && next->first < end; ++next) {
        const auto& [chunk, restored] = next->second;
        FillGap(cursor, chunk.address, may_be_padded, state);
        state.chunks.push_back(chunk);
        cursor = chunk.end();
        may_be_padded = restored && !expandable_ && chunk.size > kSmallMost;
      }
      FillGap(cursor, end, may_be_padded, state);
    }
    // These lie in no segment, which CheckState() will say.
    for (; next != live_.end(); ++next) {
      state.chunks.push_back(next->second.chunk);
    }
    if (doubtful_bytes_ != 0) StateAsRanges(state);
  }

 private:
  struct Live {
    Chunk chunk;
    bool restored = false;  // Its size was worked out from the request.
  };

  void AddRange(uint64_t begin, uint64_t end) {
    if (expandable_) {
      if (const auto after = ends_.extract(end)) end = after.mapped();
      const auto next = ends_.lower_bound(begin);
      if (next != ends_.begin() && std::prev(next)->second == begin) {
        begin = std::prev(next)->first;
      }
    }
    ends_[begin] = end;
  }

  // Requires that the range lies within one segment, else does nothing.
  void RemoveRange(uint64_t begin, uint64_t end) {
    const auto next = ends_.upper_bound(begin);
    if (next == ends_.begin() || std::prev(next)->second < end) return;
    const auto [old_begin, old_end] = *std::prev(next);
    ends_.erase(old_begin);
    if (old_begin < begin) ends_[old_begin] = begin;
    if (end < old_end) ends_[end] = old_end;
  }

  void FillGap(uint64_t begin, uint64_t end, bool may_be_padding,
               State& state) {
    if (begin >= end) return;
    const uint64_t size = end - begin;
    if (may_be_padding && size <= kSmallMost) {
      state.chunks.back().size += size;
      return;
    }
    state.chunks.push_back({.address = begin, .size = size});
    // Padding, and then a free block, which is always larger than 1 MiB.
    const uint64_t doubt =
        may_be_padding ? std::min(kSmallMost, size - kSmallMost) : 0;
    doubtful_bytes_ += doubt;
    surely_free_run_ = std::max(surely_free_run_, size - doubt);
  }

  void StateAsRanges(State& state) const {
    state.stated = FiguresOf(state);
    state.complete = false;
    state.stated.bytes_in_use->high += doubtful_bytes_;
    state.stated.free_bytes->low -= doubtful_bytes_;
    state.stated.largest_free_bytes->low = surely_free_run_;
    if (state.stated.padding_bytes) {
      state.stated.padding_bytes->high += doubtful_bytes_;
    }
  }

  const bool expandable_;
  std::map<uint64_t, uint64_t> ends_;  // Of segments, by their start.
  std::map<uint64_t, Live> live_;
  uint64_t doubtful_bytes_ = 0;
  uint64_t surely_free_run_ = 0;
};

// Gives each chunk in use the step and name of the entry that allocated it.
void Attribute(const DeviceRecord& device, size_t entries,
               const NameTable& names, State& state) {
  absl::flat_hash_map<uint64_t, size_t> births;
  for (size_t i = 0; i < entries; ++i) {
    const Entry& entry = device.trace[i];
    if (entry.action == Action::kAllocate) births[entry.address] = i;
    if (entry.action == Action::kFree) births.erase(entry.address);
  }
  NameTable used;
  for (Chunk& chunk : state.chunks) {
    if (const auto birth = births.find(chunk.address);
        chunk.in_use && birth != births.end()) {
      const Entry& entry = device.trace[birth->second];
      chunk.step_id = entry.step.value_or(0);
      chunk.action_count = birth->second + 1;
      if (chunk.op_name == 0) chunk.op_name = entry.name;
    }
    chunk.op_name = used.Intern(names[chunk.op_name]);
  }
  state.names = std::move(used).Take();
}

}  // namespace

State DeviceState(const DeviceRecord& device, size_t entries,
                  const NameTable& names) {
  State state = {.framework = Framework::kPyTorch, .complete = true};
  if (entries == device.trace.size()) {
    state.regions = device.segments;
    for (const auto& block : device.blocks) state.chunks.push_back(block.chunk);
    SortByAddress(state);
  } else {
    Rewinder rewinder(device);
    for (size_t i = device.trace.size(); i > entries; --i) {
      rewinder.Undo(device.trace[i - 1]);
    }
    std::move(rewinder).Describe(state);
  }
  Attribute(device, entries, names, state);

  uint64_t request = 0;
  if (entries != 0 &&
      device.trace[entries - 1].action == Action::kOutOfMemory) {
    const Entry& failure = device.trace[entries - 1];
    request = Rounded(failure.size);
    state.stated.failed_request_bytes = ByteRange::Exactly(request);
    // PyTorch fails only after the device, or its own cap, refused it more.
    state.stated.backing_refused = true;
    state.failed_op_name = names[failure.name];
    if (failure.device_free) {
      state.stated.room_bytes = ByteRange::Exactly(*failure.device_free);
    }
  }
  if (device.expandable) {
    state.stated.page_size = request > kSmallMost ? kLargePage : kSmallPage;
  }
  return state;
}

}  // namespace bfc
