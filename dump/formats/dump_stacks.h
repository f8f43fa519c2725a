// A state's stacks and the provenance of its chunks, in a MemoryDump.
#ifndef BFC_DUMP_FORMATS_DUMP_STACKS_H_
#define BFC_DUMP_FORMATS_DUMP_STACKS_H_

#include "absl/status/status.h"
#include "allocator/state/state.h"
#include "proto/memory_dump.pb.h"

namespace bfc {

// Requires that `dump` has the state's chunks, in order.
void WriteStacks(const State& state, MemoryDump& dump);

Provenance ProvenanceOf(const MemChunk& chunk);
// Requires that each chunk of `state` has its ProvenanceOf().
absl::Status ReadStacks(const MemoryDump& dump, State& state);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_DUMP_STACKS_H_
