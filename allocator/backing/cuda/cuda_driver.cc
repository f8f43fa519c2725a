#include "allocator/backing/cuda/cuda_driver.h"

#include <dlfcn.h>

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace bfc::internal::cuda {

absl::StatusOr<Driver> Driver::Load() {
  Driver driver;
  driver.library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (driver.library == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("no CUDA driver (", dlerror(),
                     "); install the NVIDIA driver, or use backing=host or "
                     "backing=simulated"));
  }
  const char* missing = nullptr;
  const auto find = [&]<typename Function>(Function& function,
                                           const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(driver.library, symbol));
    if (function == nullptr) missing = symbol;
  };
#define BFC_FIND(name, suffix, ...) find(driver.name, "cu" #name #suffix);
  BFC_CUDA_FUNCTIONS(BFC_FIND)
  if (missing != nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("the CUDA driver has no ", missing,
                     "; install one for CUDA 11.0 or later"));
  }
  BFC_CUDA_OPTIONAL_FUNCTIONS(BFC_FIND)
#undef BFC_FIND
  return driver;
}

absl::Status Driver::Check(std::string_view call, Result result) const {
  if (Ok(result)) return absl::OkStatus();
  const char* name = nullptr;
  if (!Ok(GetErrorName(result, &name))) name = "an unknown error";
  return absl::FailedPreconditionError(
      absl::StrCat("the CUDA driver's ", call, " failed with ", name, " (",
                   static_cast<int>(result), ")"));
}

}  // namespace bfc::internal::cuda
