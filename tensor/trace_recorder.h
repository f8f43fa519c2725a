#ifndef BFC_TENSOR_TRACE_RECORDER_H_
#define BFC_TENSOR_TRACE_RECORDER_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/allocator.h"

namespace bfc {

// Writes a live allocator's history as trace CSV, for `bfc replay`. A thread
// of its own writes PATH.partial as the job runs, at most a tenth of a second
// behind, so a job that is killed leaves that. A forked child writes nothing.
class TraceRecorder {
 public:
  // The trace starts with the buffers that are already live. The allocator
  // must outlive Close(), which the destructor calls.
  static absl::StatusOr<std::unique_ptr<TraceRecorder>> Start(
      Allocator& allocator, const std::string& path);
  ~TraceRecorder();
  TraceRecorder(const TraceRecorder&) = delete;
  TraceRecorder& operator=(const TraceRecorder&) = delete;

  // Stops, and only now renames the file to its path. If a write failed, as on
  // a full disk, reports that and leaves the path as it was. Other threads may
  // be allocating.
  absl::Status Close();

 private:
  class Writer;
  explicit TraceRecorder(std::unique_ptr<Writer> writer);

  std::unique_ptr<Writer> writer_;
};

}  // namespace bfc

#endif  // BFC_TENSOR_TRACE_RECORDER_H_
