// What _record_memory_history keeps, and the trackers that hear of it all.
#ifndef BFC_GLUE_TORCH_CUDA_HISTORY_H_
#define BFC_GLUE_TORCH_CUDA_HISTORY_H_

#include <c10/util/ApproximateClock.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "block.h"

namespace bfc::glue {

// Of all devices. Thread-safe.
class History {
 public:
  struct Event {
    TraceEntry::Action action;
    c10::DeviceIndex device;
    uintptr_t address;
    size_t bytes;
    cudaStream_t stream;
    PoolId pool;
  };

  // What torch.compile is running, and the user's own note.
  static inline thread_local std::vector<std::string> compile_contexts;
  static inline thread_local std::string user_metadata;

  void Configure(bool enabled, CreateContextFn gather, size_t max_entries,
                 RecordContext when, bool clear,
                 std::vector<std::string> skipped_actions) {
    TORCH_CHECK(when == RecordContext::NEVER || gather != nullptr);
    const std::lock_guard lock(mutex_);
    enabled_ = enabled;
    heard_ = enabled || !trackers_.empty();
    if (gather != nullptr) gather_ = gather;
    stacks_ = enabled ? when : RecordContext::NEVER;
    max_entries_ = std::max<size_t>(1, max_entries);
    skipped_actions_ = std::move(skipped_actions);
    if (enabled && !clear) return;
    entries_.clear();
    annotations_.clear();
  }

  void AddTracker(AllocatorTraceTracker tracker) {
    const std::lock_guard lock(mutex_);
    trackers_.push_back(std::move(tracker));
    heard_ = true;
  }

  bool enabled() const { return enabled_; }
  bool heard() const { return heard_; }

  // This takes Python's lock, so the caller must hold none.
  Stack Gather(RecordContext level) const {
    return stacks_ < level ? nullptr : gather_.load()();
  }

  void Add(const Event& event, const Stack& stack) {
    TraceEntry entry(event.action, event.device, event.address, event.bytes,
                     event.stream, event.pool, c10::getApproximateTime(),
                     stacks_ >= RecordContext::ALLOC ? stack : nullptr);
    entry.compile_context_ =
        compile_contexts.empty() ? "N/A" : compile_contexts.back();
    AddUserMetadata(entry);
    Add(std::move(entry));
  }

  void Add(TraceEntry entry) {
    const std::lock_guard lock(mutex_);
    for (const AllocatorTraceTracker& tracker : trackers_) tracker(entry);
    if (!enabled_ || IsSkipped(entry.action_)) return;
    std::deque<TraceEntry>& ring = entries_[entry.device_];
    Push(ring, std::move(entry));
  }

  void Annotate(c10::DeviceIndex device,
                const std::vector<std::pair<std::string, std::string>>& notes) {
    AnnotationEntry entry(device, c10::getApproximateTime());
    for (const auto& [name, value] : notes) {
      entry.recordUserMetadata(name, value);
    }
    const std::lock_guard lock(mutex_);
    Push(annotations_, std::move(entry));
  }

  // `snapshot` has a list for each device already.
  void CopyTo(SnapshotInfo& snapshot) {
    const std::lock_guard lock(mutex_);
    const auto nanoseconds = clock_.makeConverter();
    const auto copy = [&](const auto& from, auto& to) {
      for (const auto& entry : from) {
        to.push_back(entry);
        to.back().time_.t_ = nanoseconds(entry.time_.approx_t_) / 1000;
      }
    };
    for (const auto& [device, entries] : entries_) {
      copy(entries, snapshot.device_traces.at(device));
    }
    copy(annotations_, snapshot.external_annotations);
  }

 private:
  static void AddUserMetadata(auto& entry) {
    if constexpr (requires { entry.user_metadata_; }) {
      entry.user_metadata_ = user_metadata;
    }
  }

  bool IsSkipped(TraceEntry::Action action) const {
    static constexpr std::array<std::string_view, 10> kNames = {
        "alloc",        "free_requested", "free_completed", "segment_alloc",
        "segment_free", "segment_map",    "segment_unmap",  "snapshot",
        "oom",          "annotate"};
    return std::ranges::count(skipped_actions_, kNames.at(action)) > 0;
  }

  template <typename Entry>
  void Push(std::deque<Entry>& ring, Entry entry) const {
    ring.push_back(std::move(entry));
    while (ring.size() > max_entries_) ring.pop_front();
  }

  std::atomic<bool> enabled_ = false;
  std::atomic<bool> heard_ = false;
  std::atomic<CreateContextFn> gather_ = nullptr;
  std::atomic<RecordContext> stacks_ = RecordContext::NEVER;

  std::recursive_mutex mutex_;  // A tracker may call the allocator.
  size_t max_entries_ = 1;
  std::vector<std::string> skipped_actions_;
  std::vector<AllocatorTraceTracker> trackers_;
  std::map<c10::DeviceIndex, std::deque<TraceEntry>> entries_;
  std::deque<AnnotationEntry> annotations_;
  c10::ApproximateClockToUnixTimeConverter clock_;
};

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_HISTORY_H_
