// TensorFlow's __LOG_MEMORY__ lines. Protobuf's text parser would not do: the
// lines may be wrapped, and they begin with a marker meant to defeat it.
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dump/formats/logs/cursor.h"
#include "dump/formats/logs/records.h"
#include "dump/formats/logs/shapes.h"

namespace bfc::internal::logs {
namespace {

using Kind = MemoryEvent::Kind;

constexpr std::string_view kAnchor = "MemoryLog";
constexpr size_t kLongestEvent = 4096;

// After the opening quote mark.
std::optional<std::string> ReadString(Cursor& cursor) {
  const std::string_view ahead = cursor.Ahead(kLongestEvent);
  size_t size = 0;
  while (size < ahead.size() && ahead[size] != '"') {
    size += ahead[size] == '\\' ? 2 : 1;
  }
  if (size >= ahead.size()) return std::nullopt;
  const size_t begin = cursor.at();
  cursor.Skip(size + 1);
  return cursor.passage().Spelled(begin, begin + size);
}

int64_t ReadInteger(Cursor& cursor) {
  const bool negative = cursor.Match("-");
  uint64_t value = 0;
  cursor.Match(&value);
  return static_cast<int64_t>(negative ? 0 - value : value);
}

// Just after a colon. False if the value is cut.
bool ReadField(Parse& parse, MemoryEvent& event) {
  Cursor& cursor = parse.cursor;
  const std::string_view key = cursor.Behind(20);
  if (cursor.Match("\"")) {
    const std::optional<std::string> text = ReadString(cursor);
    if (!text) return false;
    if (key.ends_with("allocator_name:")) {
      event.allocator = parse.names.Intern(*text);
    } else if (key.ends_with("kernel_name:") || key.ends_with("operation:")) {
      event.op = parse.names.Intern(*text);
    }
  } else if (key.ends_with("step_id:")) {
    event.step = ReadInteger(cursor);
  } else if (key.ends_with("allocation_id:")) {
    event.id = ReadInteger(cursor);
  } else if (key.ends_with("requested_bytes:") || key.ends_with("num_bytes:")) {
    return cursor.Match(&event.bytes);
  }
  return true;
}

std::optional<Fact> ReadEvent(Parse& parse) {
  Cursor& cursor = parse.cursor;
  MemoryEvent event;
  if (cursor.Match("TensorAllocation {") || cursor.Match("RawAllocation {")) {
    event.kind = Kind::kAllocate;
  } else if (cursor.Match("TensorDeallocation {") ||
             cursor.Match("RawDeallocation {")) {
    event.kind = Kind::kFree;
  } else if (cursor.Match("Step {")) {
    // The handle that follows lists every feed and fetch: it can be very long.
    event.kind = Kind::kStep;
    if (cursor.Until("step_id:", 30)) event.step = ReadInteger(cursor);
    return event;
  } else if (!cursor.Match("TensorOutput {")) {
    return std::nullopt;
  }

  const std::string_view ahead = cursor.Ahead(kLongestEvent);
  const size_t start = cursor.at();
  int depth = 1;
  while (depth > 0) {
    const size_t read = cursor.at() - start;
    if (read >= ahead.size() || ahead.substr(read).starts_with(kAnchor)) {
      return parse.Damaged();
    }
    cursor.Skip(1);
    depth += (ahead[read] == '{') - (ahead[read] == '}');
    if (ahead[read] == ':' && !ReadField(parse, event)) return parse.Damaged();
  }
  // A string that was cut runs on into the next event.
  if (ahead.substr(0, cursor.at() - start).find(kAnchor) != std::string::npos) {
    return parse.Damaged();
  }
  return event;
}

constexpr std::array kShapes = {Shape{kAnchor, ReadEvent}};

}  // namespace

std::span<const Shape> EventShapes() { return kShapes; }

}  // namespace bfc::internal::logs
