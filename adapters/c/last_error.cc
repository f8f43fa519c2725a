#include <exception>
#include <new>
#include <string>

#include "absl/status/status.h"
#include "adapters/c/handle.h"
#include "allocator/error.h"
#include "allocator/threads/thread_state.h"
#include "bfc/bfc.h"

// The error is kept in the thread's state, not in a thread_local string, which
// would be gone before the last frees of an exiting process.

int bfc::internal::Report(const absl::Status& status) {
  if (status.ok()) return BFC_OK;
  ThreadState& self = ThreadState::Current();
  self.last_error = static_cast<int>(ErrorOf(status));
  self.last_error_message = status.message();
  return self.last_error;
}

int bfc::internal::ReportException(const std::exception& exception) noexcept {
  try {
    return Report(absl::InternalError(exception.what()));
  } catch (const std::bad_alloc&) {
    // With no memory for a message, there is still the code.
    if (ThreadState* self = this_thread.state) {
      self->last_error = BFC_OTHER_ERROR;
      self->last_error_message.clear();
    }
    return BFC_OTHER_ERROR;
  }
}

int bfc_last_error(const char** message) {
  const auto& self = bfc::internal::ThreadState::Current();
  if (message != nullptr) *message = self.last_error_message.c_str();
  return self.last_error;
}
