// Files that hold one protocol buffer, in any encoding.
#ifndef BFC_DUMP_FORMATS_PROTO_FILE_H_
#define BFC_DUMP_FORMATS_PROTO_FILE_H_

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "dump/formats/encoding.h"
#include "dump/formats/parts/input.h"
#include "dump/model/contents.h"

namespace bfc {

struct ProtoFormat;

struct ProtoKind {
  const ProtoFormat* format;
  Encoding encoding;
};

std::optional<ProtoKind> RecognizeProto(std::string_view head);

absl::StatusOr<Contents> ReadProto(Input& input, ProtoKind kind);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PROTO_FILE_H_
