#include "dump/formats/pytorch/device_history.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "dump/formats/parts/history_builder.h"
#include "dump/formats/pytorch/device_pool.h"
#include "dump/model/history.h"
#include "dump/model/pytorch_record.h"

namespace bfc {
namespace {

using Action = DeviceRecord::Action;
using Entry = DeviceRecord::Entry;

bool IsRequest(const Entry& entry) {
  return entry.action == Action::kAllocate ||
         entry.action == Action::kOutOfMemory;
}

// With one stream there is no order between streams to keep.
bool HasSeveralStreams(const DeviceRecord& device) {
  absl::flat_hash_set<uint64_t> streams;
  for (const Entry& entry : device.trace) streams.insert(entry.stream);
  for (const auto& block : device.blocks) streams.insert(block.stream);
  return streams.size() > 1;
}

class DeviceHistory {
 public:
  DeviceHistory(const DeviceRecord& device, const std::string& name,
                const NameTable& names, const PyTorchConf& conf)
      : device_(device),
        names_(names),
        pool_(TracePool(device)),
        several_streams_(HasSeveralStreams(device)),
        builder_(name, Framework::kPyTorch),
        record_(builder_.history().pytorch.emplace()) {
    record_.conf = conf;
    // Where the platform lacks them, PyTorch ignores the setting.
    record_.conf.expandable_segments = device.expandable;
    for (const auto& segment : pool_.at_start) held_ += segment.size;
    record_.peak_pool_bytes = held_;
    for (const DeviceRecord::Block& block : device.blocks) {
      record_.private_pools = std::max(record_.private_pools, block.pool);
    }
    for (size_t i = 0; i < device.trace.size(); ++i) {
      if (device.trace[i].action == Action::kAllocate) last_allocation_ = i;
    }
  }

  absl::Status AddTo(Contents& contents) && {
    for (size_t i = 0; i < device_.trace.size(); ++i) Add(i);
    // What is alive at the end, and was not born in the trace, is older than
    // it.
    for (const DeviceRecord::Block& block : device_.blocks) {
      const Chunk& chunk = block.chunk;
      if (!chunk.in_use || builder_.IsLive(chunk.address) ||
          EndWait(chunk.address)) {
        continue;
      }
      builder_.AddLiveAtStart(
          {.bytes = chunk.requested_size ? chunk.requested_size : chunk.size,
           .name = names_[chunk.op_name],
           .pool = block.pool,
           .address = chunk.address,
           .stack = chunk.provenance.stack,
           .block = PyTorchRecord::Block{.size = chunk.size}},
          {.stream = On(block.stream)});
    }
    for (const DevicePool::Segment& segment : pool_.at_start) {
      builder_.AddStartingSegment({.address = segment.address,
                                   .size = segment.size,
                                   .pool = segment.pool,
                                   .small = segment.small},
                                  On(segment.stream));
    }
    return std::move(builder_).AddTo(contents);
  }

 private:
  std::optional<uint64_t> On(uint64_t stream) const {
    return several_streams_ ? std::optional(stream) : std::nullopt;
  }

  void Add(size_t index) {
    const Entry& entry = device_.trace[index];
    const EventContext context = {.step = entry.step,
                                  .stream = On(entry.stream)};
    NewBuffer buffer = {.bytes = entry.size,
                        .name = names_[entry.name],
                        .pool = pool_.pool_of_entry[index],
                        .address = entry.address,
                        .stack = entry.stack,
                        .block = PyTorchRecord::Block()};
    switch (entry.action) {
      case Action::kAllocate:
        buffer.block->grew_pool = std::exchange(grew_, false);
        builder_.AllocateAt(entry.address, buffer, context);
        break;
      case Action::kFree:
        if (!EndWait(entry.address)) Free(buffer, context);
        break;
      case Action::kAwaitStream:
        waiting_[entry.address] = Free(buffer, context);
        break;
      case Action::kAddSegment:
      case Action::kMapPages:
        grew_ = true;
        held_ += entry.size;
        record_.peak_pool_bytes = std::max(record_.peak_pool_bytes, held_);
        break;
      case Action::kRelease:
        held_ -= std::min(held_, entry.size);
        Release(index);
        break;
      case Action::kOutOfMemory:
        grew_ = false;
        builder_.Fail(buffer, context,
                      entry.device_free
                          ? std::optional(held_ + *entry.device_free)
                          : std::nullopt);
        break;
    }
  }

  uint32_t Free(const NewBuffer& buffer, const EventContext& context) {
    if (builder_.IsLive(buffer.address)) {
      const uint32_t live = builder_.HandleOfLive(buffer.address);
      builder_.FreeAt(buffer.address, buffer.bytes, context);
      return live;
    }
    const uint32_t older =
        builder_.AddLiveAtStart(buffer, {.stream = context.stream});
    builder_.Free(older, context);
    return older;
  }

  // False if nothing waits there.
  bool EndWait(uint64_t address) {
    const auto waiting = waiting_.extract(address);
    if (waiting) builder_.EndWait(waiting.mapped());
    return !waiting.empty();
  }

  // A replay gives memory back by itself for a request that it makes too. Such
  // a release carries the stack of that request, and empty_cache() its own.
  void Release(size_t index) {
    const auto& trace = device_.trace;
    next_request_ = std::max(next_request_, index);
    while (next_request_ < trace.size() && !IsRequest(trace[next_request_])) {
      ++next_request_;
    }
    bool forced = false;
    if (next_request_ < trace.size()) {
      const Entry& request = trace[next_request_];
      forced = request.name == trace[index].name &&
               (request.action == Action::kAllocate
                    ? request.name != 0
                    : next_request_ > last_allocation_);
    }
    record_.met_limit |= forced;
    if (!forced) builder_.EmptyCache();
  }

  const DeviceRecord& device_;
  const NameTable& names_;
  const DevicePool pool_;
  const bool several_streams_;
  HistoryBuilder builder_;
  PyTorchRecord& record_;                 // The builder's.
  std::map<uint64_t, uint32_t> waiting_;  // Handles, by address.
  size_t last_allocation_ = 0;
  size_t next_request_ = 0;
  uint64_t held_ = 0;
  bool grew_ = false;  // Since the last request.
};

}  // namespace

absl::Status AddDeviceHistory(const DeviceRecord& device,
                              const std::string& name, const NameTable& names,
                              const PyTorchConf& conf, Contents& contents) {
  return DeviceHistory(device, name, names, conf).AddTo(contents);
}

}  // namespace bfc
