#ifndef BFC_TENSOR_MEMORY_LOG_H_
#define BFC_TENSOR_MEMORY_LOG_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/allocator.h"
#include "tensor/tensor_buffer.h"

namespace bfc {

// Writes TensorFlow's __LOG_MEMORY__ lines. A TensorBuffer gives the tensor
// messages and any other buffer the raw ones, under the operator and step of
// the thread's OpScope. Until Close() the lines are in PATH.partial, where a
// kill loses none. A forked child writes nothing.
class MemoryLog {
 public:
  // Watched allocators must outlive Close(), which the destructor calls.
  static absl::StatusOr<std::unique_ptr<MemoryLog>> Create(
      const std::string& path);
  ~MemoryLog();
  MemoryLog(const MemoryLog&) = delete;
  MemoryLog& operator=(const MemoryLog&) = delete;

  // Logs the allocator's events from now on; its threads take turns meanwhile.
  // Readers tell allocators apart by name, so a name is taken only once.
  absl::Status Watch(Allocator& allocator);
  // Stops, and only now puts the file in place. If a write failed, as on a full
  // disk, reports that and leaves the path as it was.
  absl::Status Close();

  // Unlike the methods above, these are thread-safe.
  void LogStep(uint64_t step_id, std::string_view handle);
  // `tensor`, new or forwarded, is output `index` of this thread's operator.
  void LogOutput(const TensorBuffer& tensor, int index);

 private:
  class File;
  class Watcher;
  explicit MemoryLog(std::unique_ptr<File> file);

  std::unique_ptr<File> file_;
  std::vector<std::unique_ptr<Watcher>> watchers_;
  bool closed_ = false;
};

}  // namespace bfc

#endif  // BFC_TENSOR_MEMORY_LOG_H_
