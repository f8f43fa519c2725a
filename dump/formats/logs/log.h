// Reads the out-of-memory logs and messages of TensorFlow, XLA, JAX, ONNX
// Runtime and PyTorch, and __LOG_MEMORY__ lines, however they were saved.
//
// Lines become plain text (plain_lines.h); records are found in it by their
// shape (scanner.h, shapes.h), given to their writers (writers.h), and gathered
// into states (reports.h) and histories (histories.h). Memory grows with the
// records, not with the text.
#ifndef BFC_DUMP_FORMATS_LOGS_LOG_H_
#define BFC_DUMP_FORMATS_LOGS_LOG_H_

#include "absl/status/statusor.h"
#include "dump/formats/parts/input.h"
#include "dump/model/contents.h"

namespace bfc {

// The contents are empty if the text says nothing about memory.
absl::StatusOr<Contents> ReadLog(Input& input);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_LOGS_LOG_H_
