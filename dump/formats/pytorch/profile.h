// The JSON trace that torch.profiler writes with profile_memory=True.
#ifndef BFC_DUMP_FORMATS_PYTORCH_PROFILE_H_
#define BFC_DUMP_FORMATS_PYTORCH_PROFILE_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "dump/formats/parts/input.h"
#include "dump/model/contents.h"

namespace bfc {

bool IsProfile(std::string_view head);

// A history for each device, and a state for each failure.
absl::StatusOr<Contents> ReadProfile(Input& input);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PYTORCH_PROFILE_H_
