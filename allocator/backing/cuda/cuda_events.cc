#include "allocator/backing/cuda/cuda_events.h"

#include <atomic>
#include <cstdint>
#include <new>
#include <optional>

#include "allocator/backing/backing.h"
#include "allocator/backing/cuda/cuda_driver.h"

namespace bfc::internal::cuda {
namespace {

// This handle means another stream on each thread, so each thread's gets a
// number that no handle has.
constexpr Stream kPerThread{2};
constexpr uintptr_t kFirstPerThread = uintptr_t{1} << 62;

Stream StreamOfThisThread() {
  static constinit std::atomic<uintptr_t> next = kFirstPerThread;
  static thread_local const Stream stream{next++};
  return stream;
}

bool IsAnotherThreads(Stream stream) {
  return stream >= Stream{kFirstPerThread} && stream != StreamOfThisThread();
}

StreamHandle HandleOf(Stream stream) {
  return reinterpret_cast<StreamHandle>(
      stream >= Stream{kFirstPerThread} ? kPerThread : stream);
}

EventHandle HandleOf(StreamEvents::Event event) {
  return reinterpret_cast<EventHandle>(event);
}

StreamEvents::Event EventOf(EventHandle handle) {
  return StreamEvents::Event{reinterpret_cast<uintptr_t>(handle)};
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
    const MutexLock lock(mutex_);
    for (EventHandle event : spare_) driver.EventDestroy(event);
    return Result::kSuccess;
  });
}

std::optional<StreamEvents::Event> EventPool::Record(Stream stream) {
  if (IsAnotherThreads(stream)) return std::nullopt;
  EventHandle handle = nullptr;
  const Result recorded = context_.Run([&](const Driver& driver) {
    Result result = RefuseCapture(driver, stream);
    if (Ok(result)) result = Take(driver, handle);
    return Ok(result) ? driver.EventRecord(handle, HandleOf(stream)) : result;
  });
  const Event event = EventOf(handle);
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
  if (IsAnotherThreads(stream)) return SynchronizeAll();
  return MeansFinished(context_.Run([&](const Driver& driver) {
    const Result result = RefuseCapture(driver, stream);
    return Ok(result) ? driver.StreamSynchronize(HandleOf(stream)) : result;
  }));
}

void EventPool::Recycle(Event event) {
  const MutexLock lock(mutex_);
  spare_.push_back(HandleOf(event));
}

bool EventPool::SynchronizeAll() {
  return MeansFinished(context_.Run(
      [](const Driver& driver) { return driver.CtxSynchronize(); }));
}

bool EventPool::OrderAfterAll(Stream stream) {
  if (context_.driver().CtxRecordEvent == nullptr ||
      context_.driver().StreamWaitEvent == nullptr) {
    return false;
  }
  EventHandle handle = nullptr;
  Result result = Result::kUnknown;
  // A refusal is no fault: the caller then waits instead.
  context_.Run([&](const Driver& driver) {
    result = RefuseCapture(driver, stream);
    if (Ok(result)) result = Take(driver, handle);
    if (Ok(result)) result = driver.CtxRecordEvent(context_.handle(), handle);
    if (Ok(result))
      result = driver.StreamWaitEvent(HandleOf(stream), handle, 0);
    return Result::kSuccess;
  });
  // The wait is for what the event held when it was queued.
  if (handle != nullptr) Recycle(EventOf(handle));
  return Ok(result);
}

Stream EventPool::Identify(Stream handle) {
  return handle == kPerThread ? StreamOfThisThread() : handle;
}

Result EventPool::Take(const Driver& driver, EventHandle& event) {
  const MutexLock lock(mutex_);
  if (!spare_.empty()) {
    event = spare_.back();
    spare_.pop_back();
    return Result::kSuccess;
  }
  try {
    // So that Recycle() cannot fail.
    if (spare_.capacity() <= created_) spare_.reserve(2 * created_ + 1);
  } catch (const std::bad_alloc&) {
    return Result::kOutOfMemory;
  }
  const Result result = driver.EventCreate(&event, kEventDisableTiming);
  if (!Ok(result)) event = nullptr;
  ++created_;
  return result;
}

}  // namespace bfc::internal::cuda
