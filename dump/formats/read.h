// Reads a file of any kind that bfc knows, told apart by content.
#ifndef BFC_DUMP_FORMATS_READ_H_
#define BFC_DUMP_FORMATS_READ_H_

#include <string>

#include "absl/status/statusor.h"
#include "dump/formats/parts/input.h"
#include "dump/model/contents.h"

namespace bfc {

// Every error begins with the file's name. Every state has passed CheckState().
absl::StatusOr<Contents> Read(Input& input);

// "-" is standard input.
absl::StatusOr<Contents> ReadFile(const std::string& path,
                                  Input::Progress progress = {});

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_READ_H_
