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
};

// Streams, the work pending on them, and events.
class Streams {
 public:
  using Id = uintptr_t;

  Id CreateStream(Device device);
  // Runs its work first.
  void DestroyStream(Id stream);
  // The handles 0, 1 and 2 name the default stream of the `current` device.
  Id Find(StreamHandle handle, Device current);
  Device DeviceOf(Id stream) { return StreamAt(stream).device; }

  // Whether `access` would race with work pending on another stream.
  bool Races(Id stream, const Access& access);
  bool IsInUse(DevicePointer address, size_t bytes) const;
  // Work on a capturing stream is dropped.
  void Enqueue(Id stream, std::vector<Access> accesses,
               std::function<void()> run);
  bool IsIdle(Id stream) { return StreamAt(stream).pending.empty(); }
  void Finish(Id stream);
  void FinishDevice(Device device);

  void SetCapturing(Id stream, bool capturing);
  bool IsCapturing(Id stream) { return StreamAt(stream).capturing; }
  bool AnyIsCapturing() const;

  Id CreateEvent(Device device);
  void DestroyEvent(Id event);
  void Record(Id event, Id stream);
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
    bool capturing = false;
  };
  struct Event {
    Device device;
    Clock clock;
    bool captured = false;
  };

  Stream& StreamAt(Id stream);
  Event& EventAt(Id event);
  const Clock& ClockToAwait(Id event);
  void RunUpTo(const Clock& clock);

  Id next_id_ = 1000;  // Default streams have their device's number.
  std::map<Id, Stream> streams_;
  std::map<Id, Event> events_;
};

}  // namespace bfc::internal::cuda::stand_in

#endif  // BFC_TESTS_CUDA_STAND_IN_STREAMS_H_
