#include "dump/formats/tensorflow/xplane.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/numeric/int128.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "dump/formats/parts/history_builder.h"
#include "dump/formats/parts/name_table.h"
#include "dump/formats/parts/per_allocator.h"
#include "proto/xplane.pb.h"

namespace bfc {
namespace {

// One long name may be shared by any number of events.
constexpr size_t kMostCharacters = 1000;

struct MemoryEvent {
  absl::int128 picoseconds = 0;
  uint64_t thread = 0;
  bool frees = false;
  std::optional<int64_t> address;
  int64_t requested_bytes = 0;
  int64_t chunk_bytes = 0;
  int64_t bytes_in_use = 0;  // The allocator's, after the event.
  int64_t step = 0;
  uint32_t op_name = 0;
};

struct Profile {
  PerAllocator<std::vector<MemoryEvent>> allocators;
  NameTable op_names;
};

class Names {
 public:
  template <typename Entries>
  explicit Names(const Entries& entries) {
    for (const XPlane::Entry& entry : entries) {
      names_[entry.key()] = entry.value().name();
    }
  }

  std::string_view operator[](int64_t id) const {
    const auto entry = names_.find(id);
    return entry == names_.end() ? std::string_view() : entry->second;
  }

 private:
  absl::flat_hash_map<int64_t, std::string_view> names_;
};

// Returns the allocator's name.
std::string_view ReadStats(const XEvent& source, const Names& stat_names,
                           NameTable& op_names, MemoryEvent& event) {
  std::string_view allocator;
  for (const XStat& stat : source.stats()) {
    const std::string_view name = stat_names[stat.metadata_id()];
    const int64_t number = stat.has_uint64_value()
                               ? static_cast<int64_t>(stat.uint64_value())
                               : stat.int64_value();
    const auto text = [&] {
      const std::string_view whole = stat.has_ref_value()
                                         ? stat_names[stat.ref_value()]
                                         : std::string_view(stat.str_value());
      return whole.substr(0, kMostCharacters);
    };
    if (name == "allocator_name") allocator = text();
    if (name == "addr") event.address = number;
    if (name == "requested_bytes") event.requested_bytes = number;
    if (name == "allocation_bytes") event.chunk_bytes = number;
    if (name == "bytes_allocated") event.bytes_in_use = number;
    if (name == "id") event.step = number;
    if (name == "tf_op" && text() != "(null)") {
      event.op_name = op_names.Intern(text());
    }
  }
  return allocator;
}

absl::Status ReadPlane(const XPlane& plane, Profile& profile) {
  const Names event_names(plane.event_metadata());
  const Names stat_names(plane.stat_metadata());
  XEvent source;
  for (const XLine& line : plane.lines()) {
    for (const std::string& bytes : line.events()) {
      // Two bytes of a file can make a statistic of 32 in memory.
      if (bytes.size() > kStringLimit.most) return kStringLimit.Exceeded();
      if (!source.ParseFromString(bytes)) {
        return absl::InvalidArgumentError("an event of this XSpace is damaged");
      }
      const std::string_view name = event_names[source.metadata_id()];
      if (name != "MemoryAllocation" && name != "MemoryDeallocation") continue;

      MemoryEvent event = {
          .picoseconds =
              absl::int128(line.timestamp_ns()) * 1000 + source.offset_ps(),
          .thread = static_cast<uint64_t>(line.id()),
          .frees = name == "MemoryDeallocation"};
      auto* events = profile.allocators.Find(
          ReadStats(source, stat_names, profile.op_names, event));
      if (!events) return kAllocatorLimit.Exceeded();
      if (!event.address || std::min({event.requested_bytes, event.chunk_bytes,
                                      event.bytes_in_use}) < 0) {
        return absl::InvalidArgumentError(absl::StrFormat(
            "inconsistent history: a %s has no address, or a negative size",
            name));
      }
      events->push_back(event);
    }
  }
  return absl::OkStatus();
}

absl::Status AddHistory(const std::string& allocator,
                        const std::vector<MemoryEvent>& events,
                        const NameTable& op_names, Contents& contents) {
  HistoryBuilder builder(allocator, Framework::kTensorFlow);
  const MemoryEvent& first = events.front();
  // What was in use at the start, less each older chunk that the file shows.
  absl::int128 unlisted = absl::int128(first.bytes_in_use) +
                          (first.frees ? 1 : -1) * first.chunk_bytes;
  // TensorFlow's step ids are random, so each new one begins the next step.
  absl::flat_hash_set<int64_t> step_ids;
  for (const MemoryEvent& event : events) {
    EventContext context = {.thread = event.thread};
    if (event.step != 0) {
      step_ids.insert(event.step);
      context.step = step_ids.size();
    }
    const uint64_t bytes =
        event.requested_bytes != 0 ? event.requested_bytes : event.chunk_bytes;
    if (event.frees) {
      if (!builder.IsLive(*event.address)) unlisted -= event.chunk_bytes;
      builder.FreeAt(*event.address, bytes, context);
    } else {
      builder.AllocateAt(*event.address,
                         {.bytes = bytes, .name = op_names[event.op_name]},
                         context);
    }
  }
  if (unlisted > 0 && builder.allocations() != 0) {
    builder.history().hides_live_at_start = true;
    contents.notes.push_back(absl::StrFormat(
        "Another %s of %s were in use throughout, in chunks that the profile "
        "does not list.",
        FormatSize(static_cast<uint64_t>(unlisted)), allocator));
  }
  return std::move(builder).AddTo(contents);
}

}  // namespace

absl::StatusOr<Contents> FromXSpace(const XSpace& space) {
  Profile profile;
  for (const XPlane& plane : space.planes()) {
    if (absl::Status status = ReadPlane(plane, profile); !status.ok()) {
      return status;
    }
  }
  Contents contents = {.kind = "TensorFlow profile (XSpace)"};
  for (auto& [name, events] : profile.allocators) {
    std::ranges::stable_sort(events, {}, &MemoryEvent::picoseconds);
    if (absl::Status status =
            AddHistory(name, events, profile.op_names, contents);
        !status.ok()) {
      return status;
    }
  }
  if (contents.histories.empty()) {
    return absl::InvalidArgumentError(
        "no memory data found: this profile has no MemoryAllocation events, "
        "which a BFC allocator records while the host tracer is on");
  }
  return contents;
}

}  // namespace bfc
