#ifndef BFC_TESTS_CUDA_STAND_IN_STREAMS_H_
#define BFC_TESTS_CUDA_STAND_IN_STREAMS_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "allocator/backing/cuda/cuda_abi.h"

namespace bfc::internal::cuda::stand_in {

struct Access {
  DevicePointer address;
  size_t bytes;
  bool writes = true;
  bool staged = false;  // As for Memory::Resolve().
};

// Streams, the work pending on them, events and captured graphs.
class Streams {
 public:
  using Id = uintptr_t;

  Id CreateStream(Device device);
  // Its work stays pending, and its handle must not be used again.
  void DestroyStream(Id stream);
  // The handles 0, 1 and 2 name the default stream of the `current` device.
  Id Find(StreamHandle handle, Device current);
  Device DeviceOf(Id stream) { return StreamAt(stream).device; }

  // Whether `access` would race with work pending on another stream.
  bool Races(Id stream, const Access& access);
  bool IsInUse(DevicePointer address, size_t bytes) const;
  // Work on a capturing stream does not run: its accesses join the graph.
  void Enqueue(Id stream, std::vector<Access> accesses,
               std::function<void()> run);
  bool IsIdle(Id stream) { return StreamAt(stream).pending.empty(); }
  void Finish(Id stream);
  void FinishDevice(Device device);
  // Runs the oldest work until at most `depth` pieces are pending.
  void LimitQueue(Id stream, size_t depth);

  void BeginCapture(Id stream);
  // Also ends it for the streams that joined by waiting. Returns the graph.
  Id EndCapture(Id stream);
  // The graph that `stream` is capturing, or 0.
  Id CaptureOf(Id stream) { return StreamAt(stream).capture; }
  bool IsCapturing(Id stream) { return CaptureOf(stream) != 0; }
  bool AnyIsCapturing() const { return captures_ > 0; }
  const std::vector<Access>& AccessesOf(Id graph);

  Id CreateEvent(Device device);
  void DestroyEvent(Id event);
  void Record(Id event, Id stream);
  // Marks the work of all of the device's streams.
  void RecordDevice(Id event, Device device);
  void MakeWait(Id stream, Id event);
  bool HasHappened(Id event);
  void FinishEvent(Id event);
  size_t live_events() const { return events_.size(); }

 private:
  // For each stream, how many of its pieces of work come before some point.
  using Clock = std::map<Id, uint64_t>;
  struct Work {
    Clock clock;
    std::vector<Access> accesses;
    std::function<void()> run;
  };
  struct Stream {
    Device device;
    Clock clock;
    uint64_t finished = 0;
    std::deque<Work> pending;
    Id capture = 0;
    bool destroyed = false;
  };
  struct Event {
    Device device;
    Clock clock;
    Id capture = 0;
  };

  Stream& StreamAt(Id stream);
  Event& EventAt(Id event);
  const Clock& ClockToAwait(Id event);
  static void Merge(const Clock& from, Clock& to);
  void RunUpTo(const Clock& clock);

  Id next_id_ = 1000;  // Default streams have their device's number.
  std::map<Id, Stream> streams_;
  std::map<Id, Event> events_;
  std::map<Id, std::vector<Access>> graphs_;
  int captures_ = 0;
};

}  // namespace bfc::internal::cuda::stand_in

#endif  // BFC_TESTS_CUDA_STAND_IN_STREAMS_H_
