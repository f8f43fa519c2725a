// Failures that take one message: TensorFlow's and XLA's errors, and all that
// ONNX Runtime and PyTorch say.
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
#include "absl/strings/str_cat.h"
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

// Judges by whichever mark stands nearer to the message.
Telling TellingOf(const Parse& parse, std::string_view logged_mark) {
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
    if (!name.empty()) message.state->allocator_name = std::move(name);
  }
  return message;
}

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
  return NewMessage(Form::kXla, TellingOf(parse, ".cc:"),
                    tensorflow ? Framework::kTensorFlow
                    : jax      ? Framework::kJax
                               : Framework::kUnknown,
                    RoundedRequest(asked));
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

struct PyTorchFigures {
  ByteRange capacity;
  std::optional<ByteRange> device_free;
  std::optional<ByteRange> allowed;
  ByteRange allocated;
  ByteRange cached;
  ByteRange reserved;
};

// PyTorch 1.0 to 2.0, after "(GPU 0; S total capacity;".
bool ReadOldFigures(Cursor& cursor, PyTorchFigures& figures) {
  ByteRange size;
  if (!cursor.Match(&figures.allocated, "already allocated;", &size, "free;")) {
    return false;
  }
  figures.device_free = size;
  if (cursor.Match(&size, "allowed;")) figures.allowed = size;
  if (cursor.Match(&figures.cached, "cached")) {
    figures.reserved = figures.allocated + figures.cached;
    return true;
  }
  if (!cursor.Match(&figures.reserved, "reserved")) return false;
  figures.cached = figures.reserved - figures.allocated;
  return true;
}

// PyTorch 2.1 on, after "GPU 0 has a total capacity of S".
bool ReadNewFigures(Cursor& cursor, PyTorchFigures& figures) {
  ByteRange size;
  uint64_t process = 0;
  if (cursor.Match("of which", &size, "is free")) figures.device_free = size;
  cursor.Match(".");
  while (cursor.Match("Process", &process, "has", &size, "memory in use.") ||
         cursor.Match("Including non-PyTorch memory, this process has", &size,
                      "memory in use.")) {
  }
  if (cursor.Match(&size, "allowed;")) figures.allowed = size;
  if (!cursor.Match("Of the allocated memory", &figures.allocated,
                    "is allocated by PyTorch,")) {
    return false;
  }
  if (cursor.Match("with", &size, "allocated in private pools")) {
    cursor.Until("),", 40);
  }
  if (!cursor.Match("and", &figures.cached, "is reserved")) return false;
  figures.reserved = figures.allocated + figures.cached;
  // With private pools, some releases subtract too much and wrap around.
  return figures.cached.high < kLargestSize;
}

std::optional<Fact> ReadPyTorchError(Parse& parse) {
  Cursor& cursor = parse.cursor;
  ByteRange request;
  cursor.Match("**");  // People often put these words in bold.
  if (!cursor.Match("Tried to allocate")) return std::nullopt;
  if (!cursor.Match(&request)) return parse.Damaged();
  Message message = NewMessage(Form::kPyTorch, TellingOf(parse, ".cpp:"),
                               Framework::kPyTorch, request);
  Figures& stated = message.state->stated;

  const bool is_old = cursor.Match("(GPU");
  uint64_t device = 0;
  if ((is_old || cursor.Match(". GPU")) && cursor.Match(&device)) {
    message.state->origin = absl::StrCat("GPU ", device);
  }
  PyTorchFigures figures;
  const bool has_capacity =
      is_old ? cursor.Match(";", &figures.capacity, "total capacity;")
             : cursor.Match("has a total capacity of", &figures.capacity) ||
                   cursor.Match("has a total capacty of", &figures.capacity);
  if (!has_capacity || !(is_old ? ReadOldFigures(cursor, figures)
                                : ReadNewFigures(cursor, figures))) {
    // The part that is missing may have named a lower limit.
    if (has_capacity) stated.limit_bytes = ByteRange{0, figures.capacity.high};
    message.cut = parse.damaged = true;
    return message;
  }
  stated.bytes_in_use = figures.allocated;
  stated.free_bytes = figures.cached;
  stated.limit_bytes = figures.allowed.value_or(figures.capacity);
  if (figures.device_free) {
    stated.outside_bytes =
        figures.capacity - (*figures.device_free + figures.reserved);
  }
  return message;
}

template <typename T>
std::optional<Fact> Only(Parse& /*parse*/) {
  return T{};
}

constexpr std::array kShapes = std::to_array<Shape>({
    {"OOMwhenallocatingtensorwithshape[", ReadTensorError},
    {"OOMwhenallocatingtensorofshape[", ReadTensorError},
    {"Outofmemorywhiletryingtoallocate", ReadXlaError},
    {"Outofmemoryallocating", ReadXlaError},
    {"Failedtoallocaterequestfor", ReadXlaError},
    {"fromdevice:CUDA_ERROR_OUT_OF_MEMORY", Only<Tolerated>},
    {"Availablememoryof", ReadArenaAtLimit},
    {"Failedtoallocatememoryforrequestedbufferofsize", ReadArenaRefused},
    {"CreatingBFCArenafor", ReadArenaCreated},
    {"ExtendingBFCArenafor", ReadArenaGrowing},
    {"ReservingmemoryinBFCArenafor", ReadArenaReserving},
    {"Totalallocatedbytes:", ReadArenaPool},
    {"CUDAoutofmemory.", ReadPyTorchError},
    {"HIPoutofmemory.", ReadPyTorchError},
    {"XPUoutofmemory.", ReadPyTorchError},
    {"Traceback(mostrecentcalllast)", Only<Traceback>},
});

}  // namespace

std::span<const Shape> MessageShapes() { return kShapes; }

}  // namespace bfc::internal::logs
