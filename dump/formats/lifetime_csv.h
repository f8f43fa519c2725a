// MiniMalloc's format: a row of id,lower,upper,size for each buffer, which is
// alive from `lower` up to but not including `upper`.
#ifndef BFC_DUMP_FORMATS_LIFETIME_CSV_H_
#define BFC_DUMP_FORMATS_LIFETIME_CSV_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dump/formats/parts/input.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"

namespace bfc {

bool IsLifetimeCsv(std::string_view head);
absl::StatusOr<Contents> ReadLifetimeCsv(Input& input);

// Time counts events. Ids count buffers from 1, since a trace may reuse its
// own.
absl::Status WriteLifetimeCsv(const History& history, const std::string& path);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_LIFETIME_CSV_H_
