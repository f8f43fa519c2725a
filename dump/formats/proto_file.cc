#include "dump/formats/proto_file.h"

#include <algorithm>
#include <array>
#include <string>

#include "dump/formats/memory_dump.h"
#include "dump/formats/proto_syntax.h"
#include "dump/formats/tensorflow/step_stats.h"
#include "dump/formats/tensorflow/xplane.h"
#include "google/protobuf/arena.h"
#include "proto/memory_dump.pb.h"
#include "proto/memory_log.pb.h"
#include "proto/xplane.pb.h"

namespace bfc {

struct ProtoFormat {
  const google::protobuf::Descriptor* (*type)();
  absl::StatusOr<Contents> (*read)(Input&, Encoding);
};

namespace {

template <typename Message,
          absl::StatusOr<Contents> (*kConvert)(const Message&)>
constexpr ProtoFormat FormatOf() {
  return {&Message::descriptor,
          [](Input& input, Encoding encoding) -> absl::StatusOr<Contents> {
            google::protobuf::Arena arena;
            Message& message = *Message::default_instance().New(&arena);
            absl::Status status = ParseProto(input, encoding, message);
            if (!status.ok()) return status;
            return kConvert(message);
          }};
}

constexpr std::array kFormats = {
    FormatOf<MemoryDump, FromMemoryDump>(),
    FormatOf<RunMetadata, FromRunMetadata>(),
    FormatOf<StepStats, FromStepStats>(),
    FormatOf<XSpace, FromXSpace>(),
};

}  // namespace

std::optional<ProtoKind> RecognizeProto(std::string_view head) {
  // In binary they all begin alike, so the one that explains the most wins.
  const auto likeness = [&](const ProtoFormat& format) {
    return BinaryLikeness(head, *format.type());
  };
  const ProtoFormat& best = *std::ranges::max_element(kFormats, {}, likeness);
  if (likeness(best) > 0) return ProtoKind{&best, Encoding::kBinary};

  const std::string text = WithPlainSpaces(head);
  for (const ProtoFormat& format : kFormats) {
    // Our XSpace equals the profiler's only in binary.
    if (format.type() == XSpace::descriptor()) continue;
    if (BeginsAsText(text, *format.type())) {
      return ProtoKind{&format, Encoding::kText};
    }
    if (BeginsAsJson(text, *format.type())) {
      return ProtoKind{&format, Encoding::kJson};
    }
  }
  return std::nullopt;
}

absl::StatusOr<Contents> ReadProto(Input& input, ProtoKind kind) {
  return kind.format->read(input, kind.encoding);
}

}  // namespace bfc
