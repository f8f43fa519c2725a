#ifndef BFC_ALLOCATOR_STREAMS_DEVICE_H_
#define BFC_ALLOCATOR_STREAMS_DEVICE_H_

#include <atomic>
#include <memory>

#include "allocator/backing/backing.h"
#include "allocator/base/stream.h"

namespace bfc::internal {

// A point in one stream's work. It can be waited for with no lock held: the
// event is recycled with the last copy.
using SharedEvent = std::shared_ptr<const StreamEvents::Event>;

// What an allocator may ask of a backing's streams, and when. Thread-safe.
class Device {
 public:
  // Null if work is never asynchronous.
  explicit Device(StreamEvents* events) : events_(events) {}

  bool has_streams() const { return events_ != nullptr; }

  StreamEvents& events() const { return *events_; }

  Stream Identify(Stream handle) const {
    return has_streams() ? events_->Identify(handle) : handle;
  }

  // A question about streams would break a capture. These nest.
  void BeginCapture() { ++captures_; }
  void EndCapture();
  bool capturing() const { return captures_ != 0; }

  // Null on failure, and during a capture.
  SharedEvent Record(Stream stream) noexcept;

 private:
  StreamEvents* const events_;

  std::atomic<int> captures_ = 0;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_STREAMS_DEVICE_H_
