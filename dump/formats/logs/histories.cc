#include "dump/formats/logs/histories.h"

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/records.h"
#include "dump/formats/parts/history_builder.h"
#include "dump/formats/parts/limits.h"
#include "dump/model/contents.h"

namespace bfc::internal::logs {
namespace {

using Kind = MemoryEvent::Kind;

class LoggedAllocator {
 public:
  explicit LoggedAllocator(const std::string& name)
      : builder_(name, Framework::kTensorFlow) {}

  void Add(const MemoryEvent& event, const std::string& op,
           const EventContext& context) {
    const auto id = static_cast<uint64_t>(event.id);
    if (id == 0) {
      // An allocator that does not number its buffers.
      if (event.kind == Kind::kFree) return;
      builder_.Allocate({event.bytes, op}, context);
      builder_.history().frees_unknown = true;
    } else if (event.kind == Kind::kAllocate) {
      builder_.AllocateAt(id, {event.bytes, op}, context);
      seen_.insert(id);
    } else if (builder_.IsLive(id) || !seen_.contains(id)) {
      // A raw buffer's free is logged when deferred, and again when done.
      builder_.FreeAt(id, std::nullopt, context);
    }
  }

  absl::Status AddTo(Contents& contents) && {
    return std::move(builder_).AddTo(contents);
  }

 private:
  HistoryBuilder builder_;
  absl::flat_hash_set<uint64_t> seen_;
};

}  // namespace

absl::Status AddHistories(const Log& log, Contents& contents) {
  std::deque<LoggedAllocator> allocators;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, LoggedAllocator*> by_name;
  std::vector<EventContext> contexts(log.processes.size());
  for (const Record& record : log.records) {
    const auto* event = record.As<MemoryEvent>();
    if (event == nullptr || event->kind == Kind::kOther) continue;
    // Frees name no step, and negative ids stand for no step at all.
    EventContext& context = contexts[record.process];
    if (event->step > 0) context.step = event->step;
    context.thread = record.thread;
    if (event->kind == Kind::kStep || event->allocator == 0) continue;

    LoggedAllocator*& allocator = by_name[{record.process, event->allocator}];
    if (allocator == nullptr) {
      if (allocators.size() == kAllocatorLimit.most) {
        return kAllocatorLimit.Exceeded();
      }
      const std::string& process = log.processes[record.process];
      allocator = &allocators.emplace_back(absl::StrCat(
          process, process.empty() ? "" : " ", log.names[event->allocator]));
    }
    allocator->Add(*event, log.names[event->op], context);
  }
  for (LoggedAllocator& allocator : allocators) {
    const absl::Status status = std::move(allocator).AddTo(contents);
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

}  // namespace bfc::internal::logs
