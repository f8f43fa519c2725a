#include "dump/formats/pytorch/device_state.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "dump/formats/parts/check_state.h"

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
constexpr uint64_t kOwnSegmentLeast = 10 << 20;

uint64_t Rounded(uint64_t size) {
  return std::max(kGranule, (size + kGranule - 1) / kGranule * kGranule);
}

// What PyTorch asks of the driver when no idle block serves a request.
uint64_t SegmentFor(uint64_t request) {
  if (request <= kSmallMost) return kSmallPage;
  if (request < kOwnSegmentLeast) return kLargePage;
  return (request + kSmallPage - 1) / kSmallPage * kSmallPage;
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
      case Action::kAwaitStream:
      case Action::kOutOfMemory:
        break;
    }
  }

  // Finds the true sizes of the blocks that Undo() has restored. Each is told
  // by the hole that the block was cut from, further back in the trace.
  void SettlePadding(std::span<const Entry> earlier_entries) {
    auto unsettled = std::ranges::count_if(
        live_, [](const auto& live) { return live.second.restored; });
    if (expandable_ || unsettled == 0) return;
    Rewinder earlier = *this;
    for (size_t i = earlier_entries.size(); i > 0 && unsettled > 0; --i) {
      const Entry& entry = earlier_entries[i - 1];
      if (const auto live = live_.find(entry.address);
          entry.action == Action::kAllocate && live != live_.end() &&
          std::exchange(live->second.restored, false)) {
        --unsettled;
        uint64_t& size = live->second.chunk.size;
        const uint64_t hole = earlier.SpaceFrom(entry.address);
        if (size > kSmallMost && hole > size && hole - size <= kSmallMost) {
          size = hole;
        }
      }
      earlier.Undo(entry);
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

  // Up to the next live block, or the segment's end.
  uint64_t SpaceFrom(uint64_t address) const {
    const auto segment = ends_.upper_bound(address);
    if (segment == ends_.begin()) return 0;
    uint64_t end = std::prev(segment)->second;
    if (const auto next = live_.upper_bound(address); next != live_.end()) {
      end = std::min(end, next->first);
    }
    return end - std::min(end, address);
  }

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
      if (chunk.provenance.stack == 0) chunk.provenance.stack = entry.stack;
    }
    chunk.op_name = used.Intern(names[chunk.op_name]);
  }
  state.names = std::move(used).Take();
}

// Whose memory each address was after the first `entries` of the trace.
class Compartments {
 public:
  struct Compartment {
    uint64_t end = 0;
    uint64_t stream = 0;
    bool is_private = false;
    bool small = false;
  };

  Compartments(const DeviceRecord& device, size_t entries) {
    for (const DeviceRecord::Block& block : device.blocks) {
      kept_[block.chunk.address] = {block.chunk.end(), block.stream,
                                    block.pool != 0, block.small};
    }
    for (size_t i = entries; i < device.trace.size(); ++i) {
      const Entry& entry = device.trace[i];
      if (entry.action != Action::kRelease) continue;
      released_.try_emplace(
          entry.address, Compartment{entry.address + entry.size, entry.stream,
                                     false, entry.size < kOwnSegmentLeast});
    }
  }

  Compartment Of(uint64_t address) const {
    for (const auto* by_start : {&released_, &kept_}) {
      const auto next = by_start->upper_bound(address);
      if (next != by_start->begin() && address < std::prev(next)->second.end) {
        return std::prev(next)->second;
      }
    }
    return {};
  }

 private:
  std::map<uint64_t, Compartment> kept_;
  std::map<uint64_t, Compartment> released_;
};

// A request sees only the holes of its own size class, stream and pool. A
// snapshot does not say which pool it asked, so that is taken to be the common.
void SortHoles(const DeviceRecord& device, size_t entries, const Entry* failure,
               State& state) {
  const Compartments compartments(device, entries);
  uint64_t in_private_pools = 0;
  uint64_t usable = 0;
  uint64_t of_other_streams = 0;
  for (const Chunk& chunk : state.chunks) {
    if (chunk.in_use) continue;
    const Compartments::Compartment owner = compartments.Of(chunk.address);
    if (owner.is_private) {
      in_private_pools += chunk.size;
    } else if (device.on_bfc) {
      usable = std::max(usable, chunk.size);
    } else if (failure &&
               owner.small == (Rounded(failure->size) <= kSmallMost)) {
      uint64_t& largest =
          owner.stream == failure->stream ? usable : of_other_streams;
      largest = std::max(largest, chunk.size);
    }
  }
  // Where padding is in doubt, a hole may be that much smaller.
  const auto range = [&state](uint64_t bytes) {
    return ByteRange::Exactly(bytes) -
           ByteRange{0, state.complete ? 0 : kSmallMost};
  };
  if (in_private_pools != 0) {
    state.stated.private_free_bytes = range(in_private_pools);
  }
  if (failure == nullptr) return;
  state.stated.usable_hole_bytes = range(usable);
  state.stated.other_stream_hole_bytes = range(of_other_streams);
}

void DescribeFailure(const Entry& failure, const NameTable& names,
                     State& state) {
  Figures& stated = state.stated;
  const uint64_t request = Rounded(failure.size);
  stated.failed_request_bytes = ByteRange::Exactly(request);
  stated.segment_bytes = ByteRange::Exactly(SegmentFor(request));
  // PyTorch fails only after the device, or its own cap, refused it more.
  stated.backing_refused = true;
  state.failed_op_name = names[failure.name];
  state.failed_stack = failure.stack;
  if (!failure.device_free) return;

  ByteRange pool;
  for (const Region& region : state.regions) {
    pool = pool + ByteRange::Exactly(region.size);
  }
  stated.pool_bytes = pool;
  stated.device_free_bytes = ByteRange::Exactly(*failure.device_free);
  stated.room_bytes = stated.device_free_bytes;
  stated.limit_bytes = pool + *stated.device_free_bytes;
  state.circumstances.clues.Add(Clue::kLimitIsInferred);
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
    rewinder.SettlePadding(std::span(device.trace).first(entries));
    std::move(rewinder).Describe(state);
  }
  Attribute(device, entries, names, state);

  const Entry* failure = nullptr;
  if (entries != 0 &&
      device.trace[entries - 1].action == Action::kOutOfMemory) {
    failure = &device.trace[entries - 1];
    DescribeFailure(*failure, names, state);
  }
  SortHoles(device, entries, failure, state);
  if (device.on_bfc) {
    state.framework = Framework::kBfc;
    state.stated.segment_bytes.reset();
  }
  if (device.expandable) {
    const bool large =
        !device.on_bfc && failure && Rounded(failure->size) > kSmallMost;
    state.stated.page_size = large ? kLargePage : kSmallPage;
  }
  return state;
}

}  // namespace bfc
