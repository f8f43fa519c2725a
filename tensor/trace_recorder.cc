#include "tensor/trace_recorder.h"

#include <unistd.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/journal.h"
#include "allocator/op_scope.h"
#include "dump/formats/parts/output_file.h"
#include "dump/formats/trace_csv.h"

namespace bfc {

using internal::JournalEntry;
using internal::JournalQueue;

class TraceRecorder::Writer {
 public:
  Writer(internal::Engine& engine, TraceWriter trace)
      : engine_(engine), trace_(std::move(trace)) {
    engine.StartJournal(queue_);
    try {
      thread_ = std::thread([this] { Run(); });
    } catch (...) {
      engine.StopJournal(queue_);
      throw;
    }
  }

  bool IsInherited() const { return getpid() != pid_; }

  absl::Status Close() {
    if (!thread_.joinable()) return status_;
    engine_.StopJournal(queue_);
    queue_->Close();
    thread_.join();
    if (queue_->lost_some()) {
      status_ = absl::ResourceExhaustedError(
          "the host had no memory for some of the trace's rows");
    }
    if (status_.ok()) status_ = trace_.Commit();
    return status_;
  }

 private:
  void Run() try {
    constexpr absl::Duration kMostDelay = absl::Milliseconds(100);
    for (JournalQueue::Cut cut; queue_->Pop(cut, kMostDelay);) {
      if (cut.empty()) {
        engine_.CutJournal(/*wait=*/false);
        continue;
      }
      VisitInOrder(cut, [this](const JournalEntry& entry) { Write(entry); });
      trace_.Flush();
    }
  } catch (const std::exception& exception) {
    queue_->Close();  // So that the job does not wait for this thread.
    status_ = absl::InternalError(exception.what());
  }

  [[gnu::always_inline]] void Write(const JournalEntry& entry) {
    using Kind = JournalEntry::Kind;
    TraceRow& row = row_;
    row.kind = entry.kind == Kind::kFree          ? Event::Kind::kFree
               : entry.kind == Kind::kLiveAtStart ? Event::Kind::kLiveAtStart
                                                  : Event::Kind::kAllocate;
    row.failed = entry.kind == Kind::kFail;
    row.resized = entry.kind == Kind::kResize;
    row.id = entry.id;
    row.bytes = entry.bytes;
    row.step = static_cast<int64_t>(entry.step);
    if (entry.kind == Kind::kLiveAtStart) row.step.reset();
    row.name_cell = CellOf(entry.op_name);
    row.alignment = uint64_t{entry.alignment_bits != 0}
                    << (entry.alignment_bits - 1) % 64U;
    row.stream = static_cast<uintptr_t>(entry.stream);
    if (!entry.on_stream) row.stream.reset();
    row.thread = NumberOf(entry.thread);
    trace_.Write(row);
  }

  std::string_view CellOf(uint32_t op_name) {
    while (cells_.size() <= op_name) {
      cells_.push_back(
          TraceWriter::CellOf(OpName::FromId(cells_.size()).text()));
    }
    return cells_[op_name];
  }

  // From 0, in order of first appearance.
  uint64_t NumberOf(uint16_t thread) {
    if (thread >= numbers_.size()) numbers_.resize(thread + 1);
    if (numbers_[thread] == 0) numbers_[thread] = ++threads_seen_;
    return numbers_[thread] - 1;
  }

  internal::Engine& engine_;
  const std::shared_ptr<JournalQueue> queue_ = std::make_shared<JournalQueue>();
  const pid_t pid_ = getpid();
  std::thread thread_;

  // The thread's, until it is joined.
  TraceWriter trace_;
  absl::Status status_;
  TraceRow row_;
  std::vector<std::string> cells_;
  std::vector<uint32_t> numbers_;
  uint32_t threads_seen_ = 0;
};

absl::StatusOr<std::unique_ptr<TraceRecorder>> TraceRecorder::Start(
    Allocator& allocator, const std::string& path) {
  constexpr TraceColumns kColumns = {
      .alignment = true, .stream = true, .thread = true};
  absl::StatusOr<TraceWriter> trace =
      TraceWriter::Create(path, kColumns, OutputFile::Unfinished::kStays);
  if (!trace.ok()) return trace.status();
  return std::unique_ptr<TraceRecorder>(
      new TraceRecorder(std::make_unique<Writer>(internal::EngineOf(allocator),
                                                 *std::move(trace))));
}

TraceRecorder::TraceRecorder(std::unique_ptr<Writer> writer)
    : writer_(std::move(writer)) {}

TraceRecorder::~TraceRecorder() {
  // A fork may have caught the parent's thread in the middle of anything.
  if (writer_->IsInherited()) {
    std::ignore = writer_.release();
  } else {
    writer_->Close().IgnoreError();
  }
}

absl::Status TraceRecorder::Close() {
  return writer_->IsInherited() ? absl::OkStatus() : writer_->Close();
}

}  // namespace bfc
