#include "dump/formats/tensorflow/step_stats.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "dump/formats/parts/history_builder.h"
#include "dump/formats/parts/per_allocator.h"
#include "proto/memory_log.pb.h"

namespace bfc {
namespace {

struct Record {
  int64_t time = 0;
  uint64_t key = 0;  // Shared by an allocation and its free.
  uint64_t bytes = 0;
  bool frees = false;
  std::string_view node;
};

// Records have no id, but a free is filed under the node that allocated. It is
// paired with that node's oldest open allocation of its size.
void AddRecords(const AllocatorMemoryUsed& memory, std::string_view node,
                std::vector<Record>& records) {
  std::multimap<uint64_t, size_t> open;  // Equal sizes stay in order.
  for (const AllocationRecord& source : memory.allocation_records()) {
    if (source.alloc_bytes() == 0) continue;
    const bool frees = source.alloc_bytes() < 0;
    const uint64_t bits = source.alloc_bytes();
    Record record = {.time = source.alloc_micros(),
                     .key = records.size(),
                     .bytes = frees ? -bits : bits,
                     .frees = frees,
                     .node = node};
    if (!frees) {
      open.emplace(record.bytes, record.key);
    } else if (const auto oldest = open.lower_bound(record.bytes);
               oldest != open.end() && oldest->first == record.bytes) {
      record.key = oldest->second;
      record.time = std::max(record.time, records[record.key].time);
      open.erase(oldest);
    }
    records.push_back(record);
  }
}

}  // namespace

absl::StatusOr<Contents> FromStepStats(const StepStats& stats) {
  PerAllocator<std::vector<Record>> allocators;
  for (const DeviceStepStats& device : stats.dev_stats()) {
    for (const NodeExecStats& node : device.node_stats()) {
      for (const AllocatorMemoryUsed& memory : node.memory()) {
        std::vector<Record>* records = allocators.Find(memory.allocator_name());
        if (!records) return kAllocatorLimit.Exceeded();
        AddRecords(memory, node.node_name(), *records);
      }
    }
  }

  Contents contents = {.kind = "TensorFlow StepStats"};
  for (auto& [name, records] : allocators) {
    std::ranges::stable_sort(records, {}, &Record::time);
    HistoryBuilder builder(name, Framework::kTensorFlow);
    builder.history().hides_live_at_start = true;  // Variables, for one.
    for (const Record& record : records) {
      if (record.frees) {
        builder.FreeAt(record.key, record.bytes);
      } else {
        builder.AllocateAt(record.key,
                           {.bytes = record.bytes, .name = record.node});
      }
    }
    absl::Status status = std::move(builder).AddTo(contents);
    if (!status.ok()) return status;
  }
  if (contents.histories.empty()) {
    return absl::InvalidArgumentError(
        "no memory data found: these step statistics have no "
        "allocation_records. Record them with trace_level=FULL_TRACE");
  }
  return contents;
}

absl::StatusOr<Contents> FromRunMetadata(const RunMetadata& metadata) {
  absl::StatusOr<Contents> contents = FromStepStats(metadata.step_stats());
  if (contents.ok()) contents->kind = "TensorFlow RunMetadata";
  return contents;
}

}  // namespace bfc
