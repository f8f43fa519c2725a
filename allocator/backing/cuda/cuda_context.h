#ifndef BFC_ALLOCATOR_BACKING_CUDA_CUDA_CONTEXT_H_
#define BFC_ALLOCATOR_BACKING_CUDA_CUDA_CONTEXT_H_

#include <atomic>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "allocator/backing/cuda/cuda_driver.h"

namespace bfc::internal::cuda {

// A hold on a device's primary context: the one that the CUDA runtime, and so
// every framework, uses. Thread-safe.
class PrimaryContext {
 public:
  static absl::StatusOr<std::unique_ptr<PrimaryContext>> Retain(int ordinal);
  ~PrimaryContext();
  PrimaryContext(const PrimaryContext&) = delete;
  PrimaryContext& operator=(const PrimaryContext&) = delete;

  const Driver& driver() const { return driver_; }
  Device device() const { return device_; }

  // Runs `calls` in this context, and leaves the thread as it was.
  Result Run(absl::FunctionRef<Result(const Driver&)> calls) const;
  // The last result of Run(), since this was last called, that was neither
  // success nor a lack of memory.
  Result TakeFault() const { return fault_.exchange(Result::kSuccess); }
  Context handle() const { return context_; }

 private:
  Result NoteFault(Result result) const;
  PrimaryContext(const Driver& driver, Device device, Context context)
      : driver_(driver), device_(device), context_(context) {}

  const Driver driver_;
  const Device device_;
  Context context_;
  mutable std::atomic<Result> fault_ = Result::kSuccess;
};

}  // namespace bfc::internal::cuda

#endif  // BFC_ALLOCATOR_BACKING_CUDA_CUDA_CONTEXT_H_
