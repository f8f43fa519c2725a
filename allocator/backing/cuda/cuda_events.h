#ifndef BFC_ALLOCATOR_BACKING_CUDA_CUDA_EVENTS_H_
#define BFC_ALLOCATOR_BACKING_CUDA_CUDA_EVENTS_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "allocator/backing/backing.h"
#include "allocator/backing/cuda/cuda_context.h"
#include "allocator/backing/cuda/cuda_driver.h"
#include "allocator/platform/mutex.h"

namespace bfc::internal::cuda {

// CUDA events, pooled because creating one costs more than recording it.
class EventPool final : public StreamEvents {
 public:
  explicit EventPool(const PrimaryContext& context) : context_(context) {}
  ~EventPool() override;

  std::optional<Event> Record(Stream stream) override;
  bool IsDone(Event event) override;
  bool Wait(Event event) override;
  bool Synchronize(Stream stream) override;
  void Recycle(Event event) override;

  bool SynchronizeAll() override;
  bool OrderAfterAll(Stream stream) override;
  Stream Identify(Stream handle) override;

 private:
  // A spare event, or a new one.
  Result Take(const Driver& driver, EventHandle& event);

  const PrimaryContext& context_;
  Mutex mutex_;
  std::vector<EventHandle> spare_ ABSL_GUARDED_BY(mutex_);
  size_t created_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace bfc::internal::cuda

#endif  // BFC_ALLOCATOR_BACKING_CUDA_CUDA_EVENTS_H_
