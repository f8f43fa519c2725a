#include "tests/cuda/stand_in/streams.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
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

void RequireNoCapture(Streams::Id capture) {
  Require(capture == 0, "a capturing stream must not be waited for",
          Result::kStreamCaptureUnsupported);
}

}  // namespace

Streams::Id Streams::CreateStream(Device device) {
  streams_[next_id_].device = device;
  return next_id_++;
}

void Streams::DestroyStream(Id stream) {
  StreamAt(stream).destroyed = true;
  if (streams_[stream].pending.empty()) streams_.erase(stream);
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
  if (queue.capture != 0) {
    std::ranges::copy(accesses, std::back_inserter(graphs_[queue.capture]));
    return;
  }
  ++queue.clock[stream];
  queue.pending.push_back({queue.clock, std::move(accesses), std::move(run)});
}

void Streams::Finish(Id stream) {
  RequireNoCapture(CaptureOf(stream));
  RunUpTo(StreamAt(stream).clock);
}

void Streams::FinishDevice(Device device) {
  for (const auto& [id, stream] : streams_) {
    if (stream.device != device) continue;
    RequireNoCapture(stream.capture);
    RunUpTo(stream.clock);
  }
}

void Streams::LimitQueue(Id stream, size_t depth) {
  const Stream& queue = StreamAt(stream);
  if (queue.pending.size() <= depth) return;
  RunUpTo({{stream, queue.finished + queue.pending.size() - depth}});
}

void Streams::BeginCapture(Id stream) {
  Require(!IsCapturing(stream), "captures must begin, then end");
  graphs_[next_id_] = {};
  StreamAt(stream).capture = next_id_++;
  ++captures_;
}

Streams::Id Streams::EndCapture(Id stream) {
  const Id graph = CaptureOf(stream);
  Require(graph != 0, "captures must begin, then end");
  for (auto& [id, other] : streams_) {
    if (other.capture == graph) other.capture = 0;
  }
  --captures_;
  return graph;
}

const std::vector<Access>& Streams::AccessesOf(Id graph) {
  return Lookup(graphs_, graph, "the graph must have been captured");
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
  EventAt(event) = {queue.device, queue.clock, queue.capture};
}

void Streams::RecordDevice(Id event, Device device) {
  Require(EventAt(event).device == device, "the event must be the context's",
          Result::kInvalidHandle);
  Clock clock;
  for (const auto& [id, stream] : streams_) {
    if (stream.device != device) continue;
    RequireNoCapture(stream.capture);
    Merge(stream.clock, clock);
  }
  EventAt(event) = {device, clock};
}

void Streams::MakeWait(Id stream, Id event) {
  if (const Id capture = EventAt(event).capture; capture != 0) {
    StreamAt(stream).capture = capture;
    return;
  }
  Merge(EventAt(event).clock, StreamAt(stream).clock);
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
  constexpr const char* kRule = "the stream must be live";
  Stream& found = Lookup(streams_, stream, kRule);
  Require(!found.destroyed, kRule, Result::kInvalidHandle);
  return found;
}

Streams::Event& Streams::EventAt(Id event) {
  return Lookup(events_, event, "the event must be live");
}

const Streams::Clock& Streams::ClockToAwait(Id event) {
  Require(EventAt(event).capture == 0,
          "a captured event must not be asked about",
          Result::kStreamCaptureUnsupported);
  return EventAt(event).clock;
}

void Streams::Merge(const Clock& from, Clock& to) {
  for (const auto& [id, count] : from) to[id] = std::max(to[id], count);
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
