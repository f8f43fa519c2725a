#include "dump/formats/dump_stacks.h"

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "allocator/state/provenance.h"
#include "allocator/state/state.h"
#include "dump/formats/parts/check_state.h"
#include "dump/formats/parts/limits.h"
#include "dump/formats/parts/stack_table.h"
#include "dump/formats/parts/utf8.h"
#include "proto/memory_dump.pb.h"

namespace bfc {

// The two enums are converted by value.
static_assert(static_cast<int>(TensorKind::kActivations) == MemChunk::Kind_MAX);

void WriteStacks(const State& state, MemoryDump& dump) {
  for (size_t i = 0; i < state.chunks.size(); ++i) {
    const Provenance& provenance = state.chunks[i].provenance;
    MemChunk& out = *dump.mutable_chunk(i);
    out.set_stack(provenance.stack);
    out.set_kind(static_cast<MemChunk::Kind>(provenance.kind));
    out.set_leaked(provenance.leaked);
  }
  if (!state.stacks) return;
  for (const Frame& frame : state.stacks->frames) {
    MemoryDump::Frame& out = *dump.add_frame();
    out.set_file(EscapeInvalidUtf8(frame.file));
    out.set_line(frame.line);
    out.set_function(EscapeInvalidUtf8(frame.function));
    out.set_autograd(frame.code == Frame::Code::kAutograd);
  }
  for (size_t i = 1; i < state.stacks->calls.size(); ++i) {
    MemoryDump::Call& out = *dump.add_call();
    out.set_caller(state.stacks->calls[i].caller);
    out.set_frame(state.stacks->calls[i].frame);
  }
  dump.set_failed_stack(state.failed_stack);
}

Provenance ProvenanceOf(const MemChunk& chunk) {
  return {.stack = chunk.stack(),
          .kind = MemChunk::Kind_IsValid(chunk.kind())
                      ? static_cast<TensorKind>(chunk.kind())
                      : TensorKind::kOther,
          .leaked = chunk.leaked()};
}

absl::Status ReadStacks(const MemoryDump& dump, State& state) {
  StackTable table;
  std::vector<uint32_t> frames;
  for (const MemoryDump::Frame& frame : dump.frame()) {
    frames.push_back(
        frame.file().empty()
            ? table.NativeFrame(frame.autograd() ? Frame::Code::kAutograd
                                                 : Frame::Code::kOperator,
                                frame.function())
            : table.PythonFrame(frame.file(), frame.line(), frame.function()));
  }
  std::vector<uint32_t> stacks = {0};
  std::vector<uint32_t> depths = {0};
  for (const MemoryDump::Call& call : dump.call()) {
    if (call.caller() >= stacks.size() || call.frame() >= frames.size()) {
      return InconsistentStateError(
          "a call names a caller or frame that does not come before it");
    }
    depths.push_back(depths[call.caller()] + 1);
    if (depths.back() > kDepthLimit.most) return kDepthLimit.Exceeded();
    stacks.push_back(table.Call(stacks[call.caller()], frames[call.frame()]));
  }
  bool listed = true;
  const auto renumber = [&](uint32_t stack) {
    listed &= stack < stacks.size();
    return listed ? stacks[stack] : 0;
  };
  for (Chunk& chunk : state.chunks) {
    chunk.provenance.stack = renumber(chunk.provenance.stack);
  }
  state.failed_stack = renumber(dump.failed_stack());
  state.stacks = table.Share();
  // A dump that is cut has lost its calls, which come after the chunks.
  return listed || !state.complete || dump.format_version() == 0
             ? table.status()
             : InconsistentStateError(
                   "a chunk names a stack that is not listed");
}

}  // namespace bfc
