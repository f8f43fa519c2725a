#include "dump/formats/pytorch/profile.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "allocator/base/byte_size.h"
#include "dump/formats/parts/history_builder.h"
#include "dump/formats/parts/limits.h"
#include "dump/formats/parts/name_table.h"
#include "dump/formats/pytorch/chrome_trace.h"
#include "dump/formats/pytorch/step_clock.h"

namespace bfc {
namespace {

// Of c10::DeviceType.
constexpr int64_t kCpu = 0;
constexpr int64_t kCuda = 1;

struct Device {
  int64_t process = 0;
  int64_t type = kCpu;
  int64_t index = -1;

  auto operator<=>(const Device&) const = default;
};

struct MemoryEvent {
  double time = 0;
  int64_t thread = 0;
  uint64_t address = 0;
  int64_t bytes = 0;  // Negative for a free.
  // After the event. Negative if unknown.
  int64_t total_allocated = -1;
  int64_t total_reserved = -1;
};

struct DeviceEvents {
  std::vector<MemoryEvent> changes;
  std::vector<MemoryEvent> failures;
};

// Which operator a thread was running. Of nested ones the outermost says most:
// the innermost is nearly always aten::empty.
class OperatorIndex {
 public:
  void Add(const ChromeRecord& record) {
    const std::string_view name =
        absl::StripPrefix(record.name, "autograd::engine::evaluate_function: ");
    spans_[record.thread.value_or(0)].push_back(
        {record.time, record.time + record.duration, names_.Intern(name)});
  }

  // Call once, between the last Add() and the first NameAt().
  void DropNested() {
    for (auto& [thread, spans] : spans_) {
      std::ranges::stable_sort(spans, {}, [](const Span& span) {
        return std::pair(span.begin, -span.end);
      });
      std::vector<Span> outermost;
      for (const Span& span : spans) {
        if (outermost.empty() || span.begin >= outermost.back().end) {
          outermost.push_back(span);
        }
      }
      spans = std::move(outermost);
    }
  }

  std::string_view NameAt(const MemoryEvent& event) const {
    const auto thread = spans_.find(event.thread);
    if (thread == spans_.end()) return {};
    const std::vector<Span>& spans = thread->second;
    const auto next =
        std::ranges::upper_bound(spans, event.time, {}, &Span::begin);
    if (next == spans.begin() || std::prev(next)->end < event.time) return {};
    return names_[std::prev(next)->name];
  }

 private:
  struct Span {
    double begin;
    double end;
    uint32_t name;
  };

  NameTable names_;
  absl::flat_hash_map<int64_t, std::vector<Span>> spans_;
};

class Profile {
 public:
  absl::Status Add(const ChromeRecord& record) {
    if (++records_ > kProfileRecordLimit.most)
      return kProfileRecordLimit.Exceeded();
    if (record.name == "[memory]" || record.name == "[OutOfMemory]") {
      return AddMemoryEvent(record);
    }
    if (record.id && record.capacity > 0) {
      capacities_[*record.id] = *record.capacity;
    }
    // Older versions say "Operator", and file annotations with the operators.
    const bool is_operator =
        record.category == "cpu_op" || record.category == "Operator";
    if (!is_operator && record.category != "user_annotation") {
      return absl::OkStatus();
    }
    if (!clock_.Began(record.name, record.time) &&
        !clock_.Ended(record.name, record.time + record.duration) &&
        is_operator) {
      operators_.Add(record);
    }
    return absl::OkStatus();
  }

  absl::Status AddTo(Contents& contents) && {
    clock_.Number();
    operators_.DropNested();
    for (auto& [device, events] : devices_) {
      for (const MemoryEvent& failure : events.failures) {
        contents.states.push_back(StateAt(failure, device));
      }
      std::ranges::stable_sort(events.changes, {}, &MemoryEvent::time);
      std::ranges::stable_sort(events.failures, {}, &MemoryEvent::time);
      const absl::Status status = AddHistory(device, events, contents);
      if (!status.ok()) return status;
    }
    return absl::OkStatus();
  }

 private:
  absl::Status AddMemoryEvent(const ChromeRecord& record) {
    const bool failure = record.name == "[OutOfMemory]";
    const int64_t least = failure ? 0 : -std::numeric_limits<int64_t>::max();
    if (record.bytes < least || (!failure && !record.address)) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "the %s event at ts %.3f lacks a valid \"Bytes\" or \"Addr\"",
          record.name, record.time));
    }
    DeviceEvents& events =
        devices_[{record.process.value_or(0), record.device_type.value_or(kCpu),
                  record.device_id.value_or(-1)}];
    if (devices_.size() > kAllocatorLimit.most) {
      return kAllocatorLimit.Exceeded();
    }
    if (events.changes.size() == kEventLimit.most)
      return kEventLimit.Exceeded();
    if (failure && ++failures_ > kFailureLimit.most)
      return kFailureLimit.Exceeded();
    (failure ? events.failures : events.changes)
        .push_back(
            {.time = record.time,
             .thread = record.thread.value_or(0),
             .address = static_cast<uint64_t>(record.address.value_or(0)),
             .bytes = *record.bytes,
             .total_allocated = record.total_allocated.value_or(-1),
             .total_reserved = record.total_reserved.value_or(-1)});
    return absl::OkStatus();
  }

  std::string NameOf(const Device& device) const {
    std::string name = device.type == kCpu ? "cpu"
                       : device.type == kCuda
                           ? "cuda"
                           : absl::StrCat("type", device.type);
    if (device.index >= 0) absl::StrAppend(&name, ":", device.index);
    if (devices_.begin()->first.process != devices_.rbegin()->first.process) {
      absl::StrAppend(&name, "@", device.process);
    }
    return name;
  }

  State StateAt(const MemoryEvent& failure, const Device& device) const {
    State state = {.allocator_name = NameOf(device),
                   .framework = Framework::kPyTorch,
                   .failed_op_name = std::string(operators_.NameAt(failure))};
    Figures& figures = state.stated;
    figures.failed_request_bytes = ByteRange::Exactly(failure.bytes);
    // The CPU's totals count only what the profiler saw.
    if (device.type == kCpu || failure.total_allocated < 0) return state;
    figures.bytes_in_use = ByteRange::Exactly(failure.total_allocated);
    if (failure.total_reserved >= failure.total_allocated) {
      figures.free_bytes =
          ByteRange::Exactly(failure.total_reserved - failure.total_allocated);
    }
    if (const std::optional<uint64_t> capacity = CapacityOf(device)) {
      figures.limit_bytes = ByteRange::Exactly(*capacity);
    }
    return state;
  }

  std::optional<uint64_t> CapacityOf(const Device& device) const {
    const auto found = capacities_.find(device.index);
    if (device.type == kCpu || found == capacities_.end()) return std::nullopt;
    return found->second;
  }

  EventContext ContextOf(const MemoryEvent& event) const {
    return {.step = clock_.StepAt(event.time),
            .thread = static_cast<uint64_t>(event.thread)};
  }

  absl::Status AddHistory(const Device& device, const DeviceEvents& all,
                          Contents& contents) const {
    const std::vector<MemoryEvent>& events = all.changes;
    if (events.empty()) return absl::OkStatus();
    HistoryBuilder builder(NameOf(device), Framework::kPyTorch);
    auto failure = all.failures.begin();
    const auto add_failures_before = [&](double time) {
      for (; failure != all.failures.end() && failure->time < time; ++failure) {
        builder.Fail({.bytes = static_cast<uint64_t>(failure->bytes),
                      .name = operators_.NameAt(*failure)},
                     ContextOf(*failure), CapacityOf(device));
      }
    };
    for (const MemoryEvent& event : events) {
      add_failures_before(event.time);
      const EventContext context = ContextOf(event);
      if (event.bytes > 0) {
        builder.AllocateAt(event.address,
                           {.bytes = static_cast<uint64_t>(event.bytes),
                            .name = operators_.NameAt(event)},
                           context);
      } else if (event.bytes < 0) {
        builder.FreeAt(event.address, -event.bytes, context);
      }
    }
    add_failures_before(std::numeric_limits<double>::infinity());

    const MemoryEvent& first = events.front();
    if (device.type != kCpu && first.total_reserved > 0) {
      builder.history().pool_at_start_bytes = first.total_reserved;
    }
    if (device.type == kCpu || first.total_allocated < 0) {
      builder.history().hides_live_at_start = true;
    } else if (first.total_allocated >= first.bytes) {
      AddUnlisted(static_cast<uint64_t>(first.total_allocated) - first.bytes,
                  builder, contents);
    }
    return std::move(builder).AddTo(contents);
  }

  // Weights outlive the profile, so they show only in its running total.
  static void AddUnlisted(uint64_t total_at_start, HistoryBuilder& builder,
                          Contents& contents) {
    if (total_at_start <= builder.live_at_start_bytes()) return;
    const uint64_t unlisted = total_at_start - builder.live_at_start_bytes();
    builder.AddLiveAtStart(
        {.bytes = unlisted, .name = "(older than the profile)"});
    builder.history().hides_live_at_start = true;
    contents.notes.push_back(absl::StrFormat(
        "%s of %s were alive throughout. The profile gives only their total, "
        "so they count as one buffer.",
        FormatSize(unlisted), *builder.history().allocator_name));
  }

  uint64_t records_ = 0;
  uint64_t failures_ = 0;
  std::map<Device, DeviceEvents> devices_;
  absl::flat_hash_map<int64_t, uint64_t> capacities_;
  OperatorIndex operators_;
  StepClock clock_;
};

}  // namespace

bool IsProfile(std::string_view head) {
  head = absl::StripLeadingAsciiWhitespace(head);
  if (head.starts_with('{')) {
    return absl::StrContains(head, "\"traceEvents\"") ||
           absl::StrContains(head, "\"deviceProperties\"");
  }
  return absl::ConsumePrefix(&head, "[") &&
         absl::StripLeadingAsciiWhitespace(head).starts_with('{') &&
         absl::StrContains(head, "\"ph\"");
}

absl::StatusOr<Contents> ReadProfile(Input& input) {
  Profile profile;
  const absl::StatusOr<ChromeTraceEnd> end = ParseChromeTrace(
      input, [&](const ChromeRecord& record) { return profile.Add(record); });
  if (!end.ok()) return end.status();

  Contents contents = {.kind = "PyTorch profiler trace"};
  if (absl::Status status = std::move(profile).AddTo(contents); !status.ok()) {
    return status;
  }
  const bool cut = *end == ChromeTraceEnd::kCut;
  if (contents.states.empty() && contents.histories.empty()) {
    return input.Error(absl::StrCat(
        "no memory data found: this trace ", cut ? "is cut, and " : "",
        "has no [memory] events that allocate. Record it with "
        "torch.profiler.profile(profile_memory=True)"));
  }
  if (cut) {
    contents.notes.emplace_back(
        "The file is cut: the figures cover only the events that it has.");
  }
  return contents;
}

}  // namespace bfc
