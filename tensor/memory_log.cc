#include "tensor/memory_log.h"

#include <unistd.h>

#include <cstddef>
#include <utility>

#include "absl/strings/str_cat.h"
#include "allocator/op_scope.h"
#include "allocator/platform/mutex.h"
#include "dump/formats/parts/output_file.h"
#include "dump/formats/parts/utf8.h"
#include "proto/memory_log.pb.h"
#include "tensor/description.h"

namespace bfc {
namespace {

// What TensorFlow logs outside any operator.
constexpr std::string_view kUnknownOperator = "Unknown";
constexpr int64_t kUnknownStep = -6;

std::string OperatorOf(OpLabel label) {
  return EscapeInvalidUtf8(label.op_name == OpName() ? kUnknownOperator
                                                     : label.op_name.text());
}

int64_t StepOf(OpLabel label) {
  const bool unlabelled = label.op_name == OpName() && label.step_id == 0;
  return unlabelled ? kUnknownStep : static_cast<int64_t>(label.step_id);
}

}  // namespace

// An OutputFile that takes messages, from any thread.
class MemoryLog::File {
 public:
  explicit File(OutputFile file) : file_(std::move(file)) {}

  void Write(const google::protobuf::Message& message) {
    if (InForkedChild()) return;
    const std::string line =
        absl::StrCat("__LOG_MEMORY__ ", message.GetDescriptor()->name(), " { ",
                     message.ShortDebugString(), " }\n");
    const internal::MutexLock lock(mutex_);
    file_.Write(line);
    // The last lines before a kill are those that matter.
    file_.Flush();
  }

  absl::Status Commit() {
    if (InForkedChild()) return absl::OkStatus();
    const internal::MutexLock lock(mutex_);
    return file_.Commit();
  }

 private:
  // Asked before locking: a thread that the child lacks may hold the mutex.
  bool InForkedChild() const { return getpid() != owner_; }

  const pid_t owner_ = getpid();
  internal::Mutex mutex_;
  OutputFile file_ ABSL_GUARDED_BY(mutex_);
};

class MemoryLog::Watcher final : public Observer {
 public:
  Watcher(Allocator& allocator, File& file)
      : allocator_(allocator),
        name_(internal::NameInMessages(allocator)),
        file_(file) {
    allocator_.AddObserver(this);
  }
  ~Watcher() override { allocator_.RemoveObserver(this); }
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  const std::string& name() const { return name_; }

  void OnAllocate(const Allocation& allocation, size_t /*alignment*/) override {
    if (const auto* tensor = internal::TensorBeingAllocated(allocation)) {
      LogTensorAllocation(allocation, *tensor);
    } else {
      LogRawAllocation(allocation);
    }
  }

  void OnFree(const Allocation& allocation) override {
    if (internal::IsTensorBeingFreed(allocation)) {
      LogTensorDeallocation(allocation);
    } else {
      // Readers expect a final free after a deferred one.
      if (allocation.stream) LogRawDeallocation(allocation, /*deferred=*/true);
      LogRawDeallocation(allocation, /*deferred=*/false);
    }
  }

 private:
  void LogTensorAllocation(const Allocation& allocation,
                           const MemoryDescriptor& descriptor) {
    MemoryLogTensorAllocation message;
    message.set_step_id(StepOf(allocation.label));
    message.set_kernel_name(OperatorOf(allocation.label));
    *message.mutable_tensor() =
        internal::DescribeNewTensor(descriptor, allocation, name_);
    file_.Write(message);
  }

  void LogTensorDeallocation(const Allocation& allocation) {
    MemoryLogTensorDeallocation message;
    message.set_allocation_id(allocation.id);
    message.set_allocator_name(name_);
    file_.Write(message);
  }

  template <typename Message>
  Message RawMessage(const Allocation& allocation) const {
    const OpLabel label = CurrentOpLabel();
    Message message;
    message.set_step_id(StepOf(label));
    message.set_operation(OperatorOf(label));
    message.set_allocation_id(allocation.id);
    message.set_allocator_name(name_);
    return message;
  }

  void LogRawAllocation(const Allocation& allocation) {
    auto message = RawMessage<MemoryLogRawAllocation>(allocation);
    message.set_num_bytes(allocation.requested_bytes);
    message.set_ptr(allocation.address);
    file_.Write(message);
  }

  void LogRawDeallocation(const Allocation& allocation, bool deferred) {
    auto message = RawMessage<MemoryLogRawDeallocation>(allocation);
    message.set_deferred(deferred);
    file_.Write(message);
  }

  Allocator& allocator_;
  const std::string name_;
  File& file_;
};

absl::StatusOr<std::unique_ptr<MemoryLog>> MemoryLog::Create(
    const std::string& path) {
  auto file = OutputFile::Create(path, OutputFile::Unfinished::kStays);
  if (!file.ok()) return file.status();
  return std::unique_ptr<MemoryLog>(
      new MemoryLog(std::make_unique<File>(*std::move(file))));
}

MemoryLog::MemoryLog(std::unique_ptr<File> file) : file_(std::move(file)) {}

MemoryLog::~MemoryLog() { Close().IgnoreError(); }

absl::Status MemoryLog::Watch(Allocator& allocator) {
  if (closed_) return absl::FailedPreconditionError("the log is closed");
  for (const auto& watcher : watchers_) {
    if (watcher->name() == internal::NameInMessages(allocator)) {
      return absl::AlreadyExistsError(absl::StrCat(
          "the log already has an allocator named \"", watcher->name(),
          "\"; give each its own with the option name="));
    }
  }
  watchers_.push_back(std::make_unique<Watcher>(allocator, *file_));
  return absl::OkStatus();
}

absl::Status MemoryLog::Close() {
  closed_ = true;
  watchers_.clear();
  return file_->Commit();
}

void MemoryLog::LogStep(uint64_t step_id, std::string_view handle) {
  MemoryLogStep message;
  message.set_step_id(step_id);
  message.set_handle(EscapeInvalidUtf8(handle));
  file_->Write(message);
}

void MemoryLog::LogOutput(const TensorBuffer& tensor, int index) {
  const OpLabel label = CurrentOpLabel();
  MemoryLogTensorOutput message;
  message.set_step_id(StepOf(label));
  message.set_kernel_name(OperatorOf(label));
  message.set_index(index);
  *message.mutable_tensor() = DescribeTensor(tensor);
  file_->Write(message);
}

}  // namespace bfc
