#include "allocator/backing/cuda/cuda_events.h"

#include <cstdint>
#include <mutex>
#include <optional>

#include "allocator/backing/backing.h"
#include "allocator/backing/cuda/cuda_driver.h"

namespace bfc::internal::cuda {
namespace {

StreamHandle HandleOf(Stream stream) {
  return reinterpret_cast<StreamHandle>(stream);
}

EventHandle HandleOf(StreamEvents::Event event) {
  return reinterpret_cast<EventHandle>(event);
}

// Late in process exit the driver has shut down, and its work with it.
bool MeansFinished(Result result) {
  return Ok(result) || result == Result::kDeinitialized;
}

// Captured work runs whenever its graph is launched, so it never finishes, and
// waiting for it would break the capture.
Result RefuseCapture(const Driver& driver, Stream stream) {
  int status = kCaptureStatusNone;
  const Result result = driver.StreamIsCapturing(HandleOf(stream), &status);
  return Ok(result) && status != kCaptureStatusNone
             ? Result::kStreamCaptureUnsupported
             : result;
}

}  // namespace

EventPool::~EventPool() {
  context_.Run([&](const Driver& driver) {
    for (EventHandle event : spare_) driver.EventDestroy(event);
    return Result::kSuccess;
  });
}

std::optional<StreamEvents::Event> EventPool::Record(Stream stream) {
  EventHandle handle = TakeSpare();
  const Result recorded = context_.Run([&](const Driver& driver) {
    Result result = RefuseCapture(driver, stream);
    if (Ok(result) && handle == nullptr) {
      result = driver.EventCreate(&handle, kEventDisableTiming);
      if (!Ok(result)) handle = nullptr;
    }
    return Ok(result) ? driver.EventRecord(handle, HandleOf(stream)) : result;
  });
  const Event event{reinterpret_cast<uintptr_t>(handle)};
  if (Ok(recorded)) return event;
  if (handle != nullptr) Recycle(event);
  return std::nullopt;
}

bool EventPool::IsDone(Event event) {
  return MeansFinished(context_.Run([&](const Driver& driver) {
    return driver.EventQuery(HandleOf(event));
  }));
}

bool EventPool::Wait(Event event) {
  return MeansFinished(context_.Run([&](const Driver& driver) {
    return driver.EventSynchronize(HandleOf(event));
  }));
}

bool EventPool::Synchronize(Stream stream) {
  return MeansFinished(context_.Run([&](const Driver& driver) {
    const Result result = RefuseCapture(driver, stream);
    return Ok(result) ? driver.StreamSynchronize(HandleOf(stream)) : result;
  }));
}

void EventPool::Recycle(Event event) {
  const std::lock_guard lock(mutex_);
  spare_.push_back(HandleOf(event));
}

EventHandle EventPool::TakeSpare() {
  const std::lock_guard lock(mutex_);
  if (spare_.empty()) return nullptr;
  EventHandle event = spare_.back();
  spare_.pop_back();
  return event;
}

}  // namespace bfc::internal::cuda
