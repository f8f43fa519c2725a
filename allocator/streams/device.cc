#include "allocator/streams/device.h"

#include <memory>
#include <new>
#include <optional>

#include "allocator/backing/backing.h"
#include "allocator/base/stream.h"

namespace bfc::internal {
namespace {

struct RecordedEvent {
  ~RecordedEvent() {
    if (event) events->Recycle(*event);
  }

  StreamEvents* events = nullptr;
  std::optional<StreamEvents::Event> event;
};

}  // namespace

void Device::EndCapture() {
  int open = captures_;
  while (open > 0 && !captures_.compare_exchange_weak(open, open - 1)) {
  }
}

SharedEvent Device::Record(Stream stream) noexcept try {
  if (capturing()) return nullptr;
  const auto recorded = std::make_shared<RecordedEvent>();
  recorded->events = events_;
  recorded->event = events_->Record(stream);
  return recorded->event ? SharedEvent(recorded, &*recorded->event) : nullptr;
} catch (const std::bad_alloc&) {
  return nullptr;
}

}  // namespace bfc::internal
