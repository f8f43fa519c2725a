#include "tests/cuda/stand_in/streams.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "allocator/backing/cuda/cuda_abi.h"
#include "tests/cuda/stand_in/refusal.h"

namespace bfc::internal::cuda::stand_in {
namespace {

bool Conflicts(const Access& access, const std::vector<Access>& others) {
  return std::ranges::any_of(others, [&](const Access& other) {
    return (access.writes || other.writes) &&
           access.address < other.address + other.bytes &&
           other.address < access.address + access.bytes;
  });
}

}  // namespace

Streams::Id Streams::CreateStream(Device device) {
  streams_[next_id_].device = device;
  return next_id_++;
}

void Streams::DestroyStream(Id stream) {
  Finish(stream);
  streams_.erase(stream);
}

Streams::Id Streams::Find(StreamHandle handle, Device current) {
  if (reinterpret_cast<Id>(handle) > 2) return reinterpret_cast<Id>(handle);
  streams_[current].device = current;
  return current;
}

bool Streams::Races(Id stream, const Access& access) {
  Clock clock = StreamAt(stream).clock;
  for (const auto& [id, other] : streams_) {
    if (id == stream) continue;
    for (const Work& work : other.pending) {
      if (work.clock.at(id) > clock[id] && Conflicts(access, work.accesses)) {
        return true;
      }
    }
  }
  return false;
}

bool Streams::IsInUse(DevicePointer address, size_t bytes) const {
  for (const auto& [id, stream] : streams_) {
    for (const Work& work : stream.pending) {
      if (Conflicts({address, bytes}, work.accesses)) return true;
    }
  }
  return false;
}

void Streams::Enqueue(Id stream, std::vector<Access> accesses,
                      std::function<void()> run) {
  Stream& queue = StreamAt(stream);
  if (queue.capturing) return;
  ++queue.clock[stream];
  queue.pending.push_back({queue.clock, std::move(accesses), std::move(run)});
}

void Streams::Finish(Id stream) {
  Require(!IsCapturing(stream), "a capturing stream must not be waited for",
          Result::kStreamCaptureUnsupported);
  RunUpTo(StreamAt(stream).clock);
}

void Streams::FinishDevice(Device device) {
  for (const auto& [id, stream] : streams_) {
    if (stream.device == device) Finish(id);
  }
}

void Streams::SetCapturing(Id stream, bool capturing) {
  Require(IsCapturing(stream) != capturing, "captures must begin, then end");
  StreamAt(stream).capturing = capturing;
}

bool Streams::AnyIsCapturing() const {
  return std::ranges::any_of(
      streams_, [](const auto& entry) { return entry.second.capturing; });
}

Streams::Id Streams::CreateEvent(Device device) {
  events_[next_id_].device = device;
  return next_id_++;
}

void Streams::DestroyEvent(Id event) {
  Require(events_.erase(event) == 1, "the event must be live");
}

void Streams::Record(Id event, Id stream) {
  const Stream& queue = StreamAt(stream);
  Require(EventAt(event).device == queue.device,
          "event and stream must share a context", Result::kInvalidHandle);
  EventAt(event) = {queue.device, queue.clock, queue.capturing};
}

void Streams::MakeWait(Id stream, Id event) {
  Clock& clock = StreamAt(stream).clock;
  for (const auto& [id, count] : EventAt(event).clock) {
    clock[id] = std::max(clock[id], count);
  }
  Enqueue(stream, {}, [] {});
}

bool Streams::HasHappened(Id event) {
  return std::ranges::all_of(ClockToAwait(event), [&](const auto& entry) {
    const auto stream = streams_.find(entry.first);
    return stream == streams_.end() || stream->second.finished >= entry.second;
  });
}

void Streams::FinishEvent(Id event) { RunUpTo(ClockToAwait(event)); }

Streams::Stream& Streams::StreamAt(Id stream) {
  return Lookup(streams_, stream, "the stream must be live");
}

Streams::Event& Streams::EventAt(Id event) {
  return Lookup(events_, event, "the event must be live");
}

const Streams::Clock& Streams::ClockToAwait(Id event) {
  Require(!EventAt(event).captured, "a captured event must not be asked about",
          Result::kStreamCaptureUnsupported);
  return EventAt(event).clock;
}

void Streams::RunUpTo(const Clock& clock) {
  for (const auto& [id, count] : clock) {
    const auto found = streams_.find(id);
    if (found == streams_.end()) continue;
    for (Stream& stream = found->second; stream.finished < count;) {
      Work work = std::move(stream.pending.front());
      stream.pending.pop_front();
      ++stream.finished;
      RunUpTo(work.clock);
      work.run();
    }
  }
}

}  // namespace bfc::internal::cuda::stand_in
