#ifndef BFC_ALLOCATOR_BACKING_CUDA_CUDA_DRIVER_H_
#define BFC_ALLOCATOR_BACKING_CUDA_CUDA_DRIVER_H_

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/backing/cuda/cuda_abi.h"

namespace bfc::internal::cuda {

#define BFC_CUDA_FUNCTION_POINTER(name, suffix, ...) \
  Result (*name)(__VA_ARGS__) = nullptr;

struct Driver {
  // Opens libcuda.so.1, which then stays loaded for good.
  static absl::StatusOr<Driver> Load();

  // An error that names the call and its result, unless that is success.
  absl::Status Check(std::string_view call, Result result) const;

  void* library = nullptr;
  BFC_CUDA_FUNCTIONS(BFC_CUDA_FUNCTION_POINTER)
  BFC_CUDA_OPTIONAL_FUNCTIONS(BFC_CUDA_FUNCTION_POINTER)  // Null if missing.
};

}  // namespace bfc::internal::cuda

#endif  // BFC_ALLOCATOR_BACKING_CUDA_CUDA_DRIVER_H_
