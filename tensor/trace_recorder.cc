#include "tensor/trace_recorder.h"

#include <cstddef>
#include <cstdint>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "allocator/allocation.h"
#include "allocator/op_scope.h"
#include "dump/formats/trace_csv.h"

namespace bfc {

// The allocator's lock guards all of it.
class TraceRecorder::Writer final : public Observer {
 public:
  explicit Writer(TraceWriter trace) : trace_(std::move(trace)) {}

  void OnAlreadyLive(const Allocation& allocation) override {
    TraceRow row = RowFor(Event::Kind::kLiveAtStart, allocation);
    row.step.reset();
    trace_.Write(row);
  }

  void OnAllocate(const Allocation& allocation, size_t alignment) override {
    TraceRow row = RowFor(Event::Kind::kAllocate, allocation);
    row.alignment = alignment;
    trace_.Write(row);
  }

  void OnFree(const Allocation& allocation) override {
    trace_.Write(RowFor(Event::Kind::kFree, allocation));
  }

  absl::Status Commit() { return trace_.Commit(); }

 private:
  TraceRow RowFor(Event::Kind kind, const Allocation& allocation) {
    TraceRow row = {.kind = kind,
                    .id = allocation.id,
                    .bytes = allocation.requested_bytes,
                    .step = static_cast<int64_t>(CurrentOpLabel().step_id),
                    .name = allocation.label.op_name.text(),
                    .thread = ThreadNumber()};
    if (allocation.stream) {
      row.stream = static_cast<uintptr_t>(*allocation.stream);
    }
    return row;
  }

  // From 0, in order of first appearance.
  uint64_t ThreadNumber() {
    const uint64_t next = threads_.size();
    return threads_.try_emplace(std::this_thread::get_id(), next).first->second;
  }

  TraceWriter trace_;
  absl::flat_hash_map<std::thread::id, uint64_t> threads_;
};

absl::StatusOr<std::unique_ptr<TraceRecorder>> TraceRecorder::Start(
    Allocator& allocator, const std::string& path) {
  absl::StatusOr<TraceWriter> trace = TraceWriter::Create(
      path, {.alignment = true, .stream = true, .thread = true});
  if (!trace.ok()) return trace.status();
  return std::unique_ptr<TraceRecorder>(new TraceRecorder(
      allocator, std::make_unique<Writer>(*std::move(trace))));
}

TraceRecorder::TraceRecorder(Allocator& allocator,
                             std::unique_ptr<Writer> writer)
    : allocator_(&allocator), writer_(std::move(writer)) {
  allocator_->AddObserver(writer_.get());
}

TraceRecorder::~TraceRecorder() { Close().IgnoreError(); }

absl::Status TraceRecorder::Close() {
  if (allocator_ != nullptr) {
    std::exchange(allocator_, nullptr)->RemoveObserver(writer_.get());
  }
  return writer_->Commit();
}

}  // namespace bfc
