// What the files that implement the C ABI share.
#ifndef BFC_ADAPTERS_C_HANDLE_H_
#define BFC_ADAPTERS_C_HANDLE_H_

#include <exception>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/allocator.h"

struct bfc_allocator {
  bfc::internal::Engine& engine;  // That of `allocator`, one load nearer.
  std::unique_ptr<bfc::Allocator> allocator;
};

namespace bfc::internal {

// Returns the status's bfc_error; a failure is kept for bfc_last_error().
int Report(const absl::Status& status);

// Null, after reporting why, if there is no allocator.
bfc_allocator* NewHandle(absl::StatusOr<std::unique_ptr<Allocator>> allocator);

// Reports the exception that is being handled.
int ReportException(const std::exception& exception) noexcept;

// Reports what `call` returns, or throws: nothing may unwind into C.
template <typename Call>
int Guarded(Call call) {
  try {
    return Report(call());
  } catch (const std::exception& exception) {
    return ReportException(exception);
  }
}

template <typename Call>
int Guarded(const bfc_allocator* handle, Call call) {
  return Guarded([&]() -> absl::Status {
    if (handle == nullptr) {
      return absl::InvalidArgumentError("the allocator is NULL");
    }
    return call(*handle->allocator);
  });
}

}  // namespace bfc::internal

#endif  // BFC_ADAPTERS_C_HANDLE_H_
