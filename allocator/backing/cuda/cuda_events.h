#ifndef BFC_ALLOCATOR_BACKING_CUDA_CUDA_EVENTS_H_
#define BFC_ALLOCATOR_BACKING_CUDA_CUDA_EVENTS_H_

#include <mutex>
#include <optional>
#include <vector>

#include "allocator/backing/backing.h"
#include "allocator/backing/cuda/cuda_context.h"
#include "allocator/backing/cuda/cuda_driver.h"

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

 private:
  // Null if there is none.
  EventHandle TakeSpare();

  const PrimaryContext& context_;
  std::mutex mutex_;
  std::vector<EventHandle> spare_;
};

}  // namespace bfc::internal::cuda

#endif  // BFC_ALLOCATOR_BACKING_CUDA_CUDA_EVENTS_H_
