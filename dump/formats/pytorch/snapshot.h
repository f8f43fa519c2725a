// The pickle that torch.cuda.memory._dump_snapshot() writes.
#ifndef BFC_DUMP_FORMATS_PYTORCH_SNAPSHOT_H_
#define BFC_DUMP_FORMATS_PYTORCH_SNAPSHOT_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "dump/formats/parts/input.h"
#include "dump/model/contents.h"

namespace bfc {

bool IsPickle(std::string_view head);

// For each device, its history and its state when the snapshot was taken. If it
// ran out of memory before then, the state at the last failure comes first.
// `message` gets the error's text, if `bfc run --watch` saved that too.
absl::StatusOr<Contents> ReadSnapshot(Input& input, std::string& message);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PYTORCH_SNAPSHOT_H_
