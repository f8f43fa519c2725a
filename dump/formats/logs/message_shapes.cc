// The errors that belong with other lines of a log: TensorFlow's and XLA's with
// their dumps, and ONNX Runtime's with its arenas. wordings.cc has the rest.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "allocator/state/circumstances.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/cursor.h"
#include "dump/formats/logs/passage.h"
#include "dump/formats/logs/records.h"
#include "dump/formats/logs/shapes.h"

namespace bfc::internal::logs {
namespace {

using Form = Message::Form;
using Telling = Message::Telling;

Message NewMessage(Form form, Telling telling, Framework framework,
                   ByteRange request) {
  Message message{form, telling, false, std::make_unique<State>()};
  message.state->framework = framework;
  message.state->stated.failed_request_bytes = request;
  return message;
}

std::optional<uint64_t> ReadElementSize(Cursor& cursor) {
  constexpr std::array kTypes = std::to_array<std::pair<const char*, int>>({
      {"float", 4},
      {"double", 8},
      {"half", 2},
      {"bfloat16", 2},
      {"bool", 1},
      {"int8", 1},
      {"uint8", 1},
      {"int16", 2},
      {"uint16", 2},
      {"int32", 4},
      {"uint32", 4},
      {"int64", 8},
      {"uint64", 8},
      {"complex64", 8},
      {"complex128", 16},
  });
  for (const auto& [name, size] : kTypes) {
    if (cursor.Match("and type", name, "on")) return size;
  }
  return std::nullopt;
}

std::optional<Fact> ReadTensorError(Parse& parse) {
  Cursor& cursor = parse.cursor;
  uint64_t elements = 1;
  for (uint64_t extent = 0; cursor.Match(&extent); cursor.Match(",")) {
    elements = extent != 0 && elements > kLargestSize / extent
                   ? kLargestSize
                   : elements * extent;
  }
  if (!cursor.Match("]")) return parse.Damaged();
  const std::optional<uint64_t> size = ReadElementSize(cursor);
  const ByteRange asked = size ? ByteRange::Exactly(elements * *size)
                               : ByteRange{elements, elements * 16};
  Message message = NewMessage(Form::kTensor, TellingOf(parse, ".cc:"),
                               Framework::kTensorFlow, RoundedRequest(asked));
  if (size && cursor.Until("byallocator", 100)) {
    std::string name = cursor.LastName();
    if (name == "bfc") message.state->framework = Framework::kBfc;
    if (!name.empty()) message.state->allocator_name = std::move(name);
  }
  return message;
}

template <Platform kPlatform>
std::optional<Fact> ReadXlaError(Parse& parse) {
  ByteRange asked;
  uint64_t bytes = 0;
  if (!parse.cursor.Match(&asked)) return parse.Damaged();
  if (parse.cursor.Match("(", &bytes, "B)")) asked = ByteRange::Exactly(bytes);
  // TensorFlow runs XLA too.
  const std::string_view context = parse.Context(100);
  const bool tensorflow = absl::StrContains(context, "OP_REQUIRES") ||
                          absl::StrContains(context, "ResourceExhaustedError");
  const bool jax = absl::StrContains(context, "RuntimeError") ||
                   absl::StrContains(context, "Executionofreplica");
  Message message = NewMessage(Form::kXla, TellingOf(parse, ".cc:"),
                               tensorflow ? Framework::kTensorFlow
                               : jax      ? Framework::kJax
                                          : Framework::kUnknown,
                               RoundedRequest(asked));
  message.state->circumstances.platform = kPlatform;
  // On the CPU, XLA keeps no pool.
  if (kPlatform == Platform::kHost)
    message.state->stated.backing_refused = true;
  ReadBufferTable(parse, message.state->circumstances);
  return message;
}

std::optional<Message> ReadArenaRequest(Parse& parse) {
  uint64_t request = 0;
  // The arena rounds requests, so any other number has lost digits.
  if (!parse.cursor.Match(Last{&request}) || request % 256 != 0) {
    return parse.Damaged();
  }
  Message message =
      NewMessage(Form::kOnnxRuntime, TellingOf(parse, "[E:onnxruntime"),
                 Framework::kOnnxRuntime, ByteRange::Exactly(request));
  const std::string_view context = parse.Context(1024);
  constexpr std::string_view kNode = "node.Name:'";
  if (const size_t at = context.rfind(kNode); at != std::string_view::npos) {
    const std::string_view name = context.substr(at + kNode.size());
    message.state->failed_op_name = name.substr(0, name.find('\''));
  }
  return message;
}

std::optional<Fact> ReadArenaAtLimit(Parse& parse) {
  uint64_t room = 0;
  if (!parse.cursor.Match(&room, "is smaller than requested bytes of")) {
    return parse.Damaged();
  }
  std::optional<Message> message = ReadArenaRequest(parse);
  if (!message || message->state->stated.failed_request_bytes->low <= room) {
    return parse.Damaged();
  }
  message->state->stated.room_bytes = ByteRange::Exactly(room);
  return std::move(*message);
}

std::optional<Fact> ReadArenaRefused(Parse& parse) {
  std::optional<Message> message = ReadArenaRequest(parse);
  if (!message) return std::nullopt;
  message->state->stated.backing_refused = true;
  return std::move(*message);
}

std::optional<std::string> ArenaNameUntil(Cursor& cursor,
                                          std::string_view stop) {
  const std::optional<std::string> name = cursor.Until(stop, 100);
  // A space means that another line, or its prefix, has come between.
  return name && !absl::StrContains(*name, ' ') ? name : std::nullopt;
}

std::optional<Fact> ReadArenaCreated(Parse& parse) {
  Cursor& cursor = parse.cursor;
  const std::optional<std::string> name =
      ArenaNameUntil(cursor, "withfollowing");
  ArenaLine line{.kind = ArenaLine::Kind::kCreated};
  if (!name || !cursor.Until("memorylimit:", 250) ||
      !cursor.Match(&line.bytes, "arena_extend")) {
    return parse.Damaged();
  }
  line.arena = parse.names.Intern(*name);
  return line;
}

std::optional<Fact> ReadArenaGrowing(Parse& parse) {
  Cursor& cursor = parse.cursor;
  const std::optional<std::string> name = ArenaNameUntil(cursor, ".bin_num:");
  ArenaLine line{.kind = ArenaLine::Kind::kGrowing};
  if (!name || !cursor.Until("rounded_bytes:", 80) ||
      !cursor.Match(Last{&line.bytes})) {
    return parse.Damaged();
  }
  line.arena = parse.names.Intern(*name);
  return line;
}

std::optional<Fact> ReadArenaReserving(Parse& parse) {
  const std::optional<std::string> name = ArenaNameUntil(parse.cursor, "size:");
  ArenaLine line{.kind = ArenaLine::Kind::kReserved};
  if (!name || !parse.cursor.Match(Last{&line.bytes})) return parse.Damaged();
  line.arena = parse.names.Intern(*name);
  return line;
}

std::optional<Fact> ReadArenaPool(Parse& parse) {
  ArenaLine line{.kind = ArenaLine::Kind::kPool};
  if (!parse.cursor.Match(Last{&line.bytes})) return parse.Damaged();
  return line;
}

// The driver would not let the pool grow, and the pool will ask for less.
std::optional<Fact> ReadRefusedGrowth(Parse& parse) {
  Cursor& cursor = parse.cursor;
  while (cursor.Match("RESOURCE_EXHAUSTED") || cursor.Match(":")) {
  }
  if (cursor.Match("CUDA_ERROR_OUT_OF_MEMORY") ||
      cursor.Match("HIP_ERROR_OutOfMemory") ||
      cursor.Match("hipErrorOutOfMemory")) {
    return Tolerated{};
  }
  return std::nullopt;
}

std::optional<Fact> ReadRefusedDeviceMemory(Parse& parse) {
  if (!parse.cursor.Until("bytes)", 48)) return std::nullopt;
  return ReadRefusedGrowth(parse);
}

template <typename T>
std::optional<Fact> Only(Parse& /*parse*/) {
  return T{};
}

constexpr std::array kShapes = std::to_array<Shape>({
    {"OOMwhenallocatingtensorwithshape[", ReadTensorError},
    {"OOMwhenallocatingtensorofshape[", ReadTensorError},
    {"Outofmemorywhiletryingtoallocate", ReadXlaError<Platform::kUnknown>},
    {"Failedtoallocaterequestfor", ReadXlaError<Platform::kUnknown>},
    {"Outofmemoryallocating", ReadXlaError<Platform::kHost>},
    {"Outofhostmemorywhiletryingtoallocate",
     ReadXlaError<Platform::kPinnedHost>},
    {"fromdevice:", ReadRefusedGrowth},
    {"Failedtoallocatedevicememoryof", ReadRefusedDeviceMemory},
    {"Availablememoryof", ReadArenaAtLimit},
    {"Failedtoallocatememoryforrequestedbufferofsize", ReadArenaRefused},
    {"CreatingBFCArenafor", ReadArenaCreated},
    {"ExtendingBFCArenafor", ReadArenaGrowing},
    {"ReservingmemoryinBFCArenafor", ReadArenaReserving},
    {"Totalallocatedbytes:", ReadArenaPool},
    {"Traceback(mostrecentcalllast)", Only<Traceback>},
});

}  // namespace

// Judges by whichever mark stands nearer to the message.
Message::Telling TellingOf(const Parse& parse, std::string_view logged_mark) {
  const Passage& passage = parse.cursor.passage();
  const std::string_view context = parse.Context(1024);
  if (passage.pieces()[passage.PieceAt(parse.begin)].line->echo ||
      absl::StrContains(parse.Context(100), "UnfilteredStackTrace")) {
    return Telling::kEcho;
  }
  // One past the mark, or 0 if there is none.
  const size_t logged = std::max(context.rfind(logged_mark) + 1,
                                 context.rfind("Executionofreplica") + 1);
  const size_t raised =
      std::max(context.rfind("Error:") + 1, context.rfind("Error]") + 1);
  if (logged == raised) return Telling::kUnclear;
  return logged > raised ? Telling::kLogged : Telling::kRaised;
}

std::span<const Shape> MessageShapes() { return kShapes; }

}  // namespace bfc::internal::logs
