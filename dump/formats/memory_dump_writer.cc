#include <optional>
#include <string>
#include <vector>

#include "dump/formats/dump_stacks.h"
#include "dump/formats/memory_dump.h"
#include "dump/formats/parts/output_file.h"
#include "dump/formats/parts/utf8.h"
#include "google/protobuf/text_format.h"
#include "google/protobuf/util/json_util.h"
#include "proto/memory_dump.pb.h"

namespace bfc {
namespace {

void AddChunks(const State& state, MemoryDump& dump) {
  std::vector<std::string> names;
  names.reserve(state.names.size());
  for (const std::string& name : state.names) {
    names.push_back(EscapeInvalidUtf8(name));
  }
  for (int bin = 0; bin < kBinCount; ++bin)
    dump.add_bin_summary()->set_bin(bin);

  dump.mutable_chunk()->Reserve(state.chunks.size());
  for (const Chunk& chunk : state.chunks) {
    MemChunk& out = *dump.add_chunk();
    out.set_address(chunk.address);
    out.set_size(chunk.size);
    out.set_requested_size(chunk.requested_size);
    out.set_bin(chunk.bin());
    if (chunk.op_name != 0) out.set_op_name(names[chunk.op_name]);
    out.set_freed_at_count(chunk.freed_at_count);
    out.set_action_count(chunk.action_count);
    out.set_in_use(chunk.in_use);
    out.set_step_id(chunk.step_id);

    BinSummary& bin = *dump.mutable_bin_summary(chunk.bin());
    bin.set_total_bytes_in_bin(bin.total_bytes_in_bin() + chunk.size);
    bin.set_total_chunks_in_bin(bin.total_chunks_in_bin() + 1);
    if (!chunk.in_use) continue;
    bin.set_total_bytes_in_use(bin.total_bytes_in_use() + chunk.size);
    bin.set_total_chunks_in_use(bin.total_chunks_in_use() + 1);
  }
}

bool IsExact(const std::optional<ByteRange>& range) {
  return range && range->exact();
}

void SetStats(const State& state, MemAllocatorStats& stats) {
  if (state.num_allocs) stats.set_num_allocs(*state.num_allocs);
  if (state.peak_bytes_in_use) {
    stats.set_peak_bytes_in_use(*state.peak_bytes_in_use);
  }
  if (state.largest_alloc_size) {
    stats.set_largest_alloc_size(*state.largest_alloc_size);
  }
  const Figures figures = FiguresOf(state);
  if (IsExact(figures.bytes_in_use)) {
    stats.set_bytes_in_use(figures.bytes_in_use->low);
  }
  if (IsExact(figures.free_bytes) && IsExact(figures.largest_free_bytes) &&
      figures.free_bytes->low != 0) {
    const double free = figures.free_bytes->low;
    stats.set_fragmentation_metric((free - figures.largest_free_bytes->low) /
                                   free);
  }
}

void SetRange(ByteRange range, MemoryDump::Range& out) {
  out.set_low(range.low);
  out.set_high(range.high);
}

void SetCircumstances(const Circumstances& told, MemoryDump& dump) {
  MemoryDump::Circumstances& out = *dump.mutable_circumstances();
  out.set_platform(static_cast<uint32_t>(told.platform));
  out.set_clues(told.clues.bits());
  out.set_library(EscapeInvalidUtf8(told.library));
  out.set_settings_variable(EscapeInvalidUtf8(told.settings_variable));
  for (const OtherProcess& other : told.other_processes) {
    MemoryDump::Circumstances::Process& process = *out.add_other_process();
    process.set_id(other.id);
    SetRange(other.bytes, *process.mutable_bytes());
  }
  for (const ListedBuffers& listed : told.listed_buffers) {
    MemoryDump::Circumstances::Buffers& buffers = *out.add_listed_buffers();
    SetRange(listed.size, *buffers.mutable_size());
    buffers.set_count(listed.count);
    buffers.set_shape(EscapeInvalidUtf8(listed.shape));
    buffers.set_op_name(EscapeInvalidUtf8(listed.op_name));
    buffers.set_line(EscapeInvalidUtf8(listed.line));
  }
  if (told.function_bytes) {
    SetRange(*told.function_bytes, *out.mutable_function_bytes());
  }
  out.set_meaning(EscapeInvalidUtf8(told.meaning));
  for (const auto& text : told.remedies)
    out.add_remedy(EscapeInvalidUtf8(text));
  for (const auto& text : told.remarks) out.add_remark(EscapeInvalidUtf8(text));
  if (out.ByteSizeLong() == 0) dump.clear_circumstances();
}

void SetFigures(const Figures& figures, MemoryDump& dump) {
  using Stated = MemoryDump::Stated;
  const auto state = [&](const std::optional<ByteRange>& range,
                         MemoryDump::Range* (Stated::*field)()) {
    if (range) SetRange(*range, *(dump.mutable_stated()->*field)());
  };
  state(figures.bytes_in_use, &Stated::mutable_bytes_in_use);
  state(figures.free_bytes, &Stated::mutable_free_bytes);
  state(figures.largest_free_bytes, &Stated::mutable_largest_free_bytes);
  state(figures.padding_bytes, &Stated::mutable_padding_bytes);
  state(figures.room_bytes, &Stated::mutable_room_bytes);
  state(figures.outside_bytes, &Stated::mutable_outside_bytes);
  state(figures.pool_bytes, &Stated::mutable_pool_bytes);
  state(figures.device_bytes, &Stated::mutable_device_bytes);
  state(figures.device_free_bytes, &Stated::mutable_device_free_bytes);
  state(figures.cap_bytes, &Stated::mutable_cap_bytes);
  state(figures.own_outside_bytes, &Stated::mutable_own_outside_bytes);
  state(figures.segment_bytes, &Stated::mutable_segment_bytes);
  state(figures.usable_hole_bytes, &Stated::mutable_usable_hole_bytes);
  state(figures.other_stream_hole_bytes,
        &Stated::mutable_other_stream_hole_bytes);
  state(figures.private_free_bytes, &Stated::mutable_private_free_bytes);
  if (IsExact(figures.limit_bytes)) {
    dump.set_limit_bytes(figures.limit_bytes->low);
  } else {
    state(figures.limit_bytes, &Stated::mutable_limit_bytes);
  }
  if (IsExact(figures.failed_request_bytes)) {
    dump.set_failed_request_bytes(figures.failed_request_bytes->low);
  } else {
    state(figures.failed_request_bytes, &Stated::mutable_failed_request_bytes);
  }
  if (figures.page_size) dump.set_page_size(*figures.page_size);
  if (figures.backing_refused) {
    dump.set_backing_refused(*figures.backing_refused);
  }
}

}  // namespace

MemoryDump ToMemoryDump(const State& state) {
  MemoryDump dump;
  if (state.allocator_name) {
    dump.set_allocator_name(EscapeInvalidUtf8(*state.allocator_name));
  }
  AddChunks(state, dump);
  WriteStacks(state, dump);
  for (const SizeSample& sample : state.size_history) {
    SnapShot& out = *dump.add_snap_shot();
    out.set_action_count(sample.action_count);
    out.set_size(sample.bytes_in_use);
  }
  SetStats(state, *dump.mutable_stats());

  dump.set_format_version(kMemoryDumpVersion);
  for (const Region& region : state.regions) {
    MemoryDump::Region& out = *dump.add_region();
    out.set_address(region.address);
    out.set_size(region.size);
  }
  SetFigures(state.stated, dump);
  SetCircumstances(state.circumstances, dump);
  dump.set_origin(EscapeInvalidUtf8(state.origin));
  dump.set_failed_op_name(EscapeInvalidUtf8(state.failed_op_name));
  dump.set_framework(static_cast<MemoryDump::Framework>(state.framework));
  dump.set_incomplete(!state.complete);
  return dump;
}

Encoding EncodingForPath(std::string_view path) {
  const std::string extension = ExtensionOf(path);
  for (const char* text : {".pbtxt", ".textproto", ".txtpb", ".txt"}) {
    if (extension == text) return Encoding::kText;
  }
  return extension == ".json" ? Encoding::kJson : Encoding::kBinary;
}

absl::StatusOr<std::string> EncodeMemoryDump(const State& state,
                                             Encoding encoding) {
  const MemoryDump dump = ToMemoryDump(state);
  std::string bytes;
  bool encoded = false;
  switch (encoding) {
    case Encoding::kBinary:
      encoded = dump.SerializeToString(&bytes);
      break;
    case Encoding::kText:
      encoded = google::protobuf::TextFormat::PrintToString(dump, &bytes);
      break;
    case Encoding::kJson: {
      google::protobuf::util::JsonPrintOptions options;
      options.add_whitespace = true;
      options.preserve_proto_field_names = true;
      encoded =
          google::protobuf::util::MessageToJsonString(dump, &bytes, options)
              .ok();
    }
  }
  if (encoded) return bytes;
  return absl::ResourceExhaustedError(
      "the state is too large for a MemoryDump, which holds up to 2 GiB");
}

absl::Status WriteMemoryDump(const State& state, const std::string& path) {
  return WriteMemoryDump(state, path, EncodingForPath(path));
}

absl::Status WriteMemoryDump(const State& state, const std::string& path,
                             Encoding encoding) {
  const absl::StatusOr<std::string> bytes = EncodeMemoryDump(state, encoding);
  return bytes.ok() ? WriteFile(path, *bytes) : bytes.status();
}

}  // namespace bfc
