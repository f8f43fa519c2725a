// Recognises and parses the three encodings of any message type.
#ifndef BFC_DUMP_FORMATS_PROTO_SYNTAX_H_
#define BFC_DUMP_FORMATS_PROTO_SYNTAX_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "dump/formats/encoding.h"
#include "dump/formats/parts/input.h"

namespace google::protobuf {
class Descriptor;
class Message;
}  // namespace google::protobuf

namespace bfc {

// How many fields at the start of a file fit `type`; 0 if too few to count.
uint64_t BinaryLikeness(std::string_view head,
                        const google::protobuf::Descriptor& type);

// Whether the file's first field is one of `type`.
bool BeginsAsText(std::string_view head,
                  const google::protobuf::Descriptor& type);
bool BeginsAsJson(std::string_view head,
                  const google::protobuf::Descriptor& type);

// Skips unknown fields. An error says where in the file it is.
absl::Status ParseProto(Input& input, Encoding encoding,
                        google::protobuf::Message& message);

// Web pages turn spaces into no-break spaces. Those within quotes stay.
std::string WithPlainSpaces(std::string_view text);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PROTO_SYNTAX_H_
