// `bfc run --stacks` files memory under an operator's name followed by its
// Python frames, innermost first, so that traces and dumps need no field for
// them: "aten::linear @ model.py:39 forward @ train.py:12 <module>".
#ifndef BFC_DUMP_FORMATS_STACKS_IN_NAMES_H_
#define BFC_DUMP_FORMATS_STACKS_IN_NAMES_H_

#include "absl/status/status.h"
#include "dump/model/contents.h"

namespace bfc {

// Moves such frames out of the names and into stacks. Other names stay whole.
absl::Status TakeStacksFromNames(Contents& contents);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_STACKS_IN_NAMES_H_
