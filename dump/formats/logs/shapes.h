// The shapes by which records are found, wherever in a line they stand.
#ifndef BFC_DUMP_FORMATS_LOGS_SHAPES_H_
#define BFC_DUMP_FORMATS_LOGS_SHAPES_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "allocator/state/circumstances.h"
#include "allocator/state/figures.h"
#include "dump/formats/logs/cursor.h"
#include "dump/formats/logs/records.h"

namespace bfc::internal::logs {

// One attempt to read a record.
struct Parse {
  Cursor cursor;  // Starts just after the anchor.
  size_t begin;   // Of the record: at the anchor, unless a reader moves it.
  size_t previous_end;  // Of the record before.
  Names& names;
  size_t variant = 0;    // The shape's.
  bool damaged = false;  // It is surely a record, but some of it is missing.
  // Up to here, a line break within the record is a sign of wrapping.
  size_t unbroken_end = std::string_view::npos;

  // Up to `size` characters between the previous record and this one.
  std::string_view Context(size_t size) const {
    return Cursor(cursor.passage(), begin)
        .Behind(std::min(size, begin - previous_end));
  }
  std::nullopt_t Damaged() {
    damaged = true;
    return std::nullopt;
  }
};

struct Shape {
  std::string_view anchor;  // Its first words, without their spaces.
  std::optional<Fact> (*read)(Parse&);
  size_t variant = 0;  // Tells apart the shapes that share a reader.
};

std::span<const Shape> DumpShapes();
std::span<const Shape> MessageShapes();
std::span<const Shape> ShortShapes();
std::span<const Shape> EventShapes();

// Whether a message was logged or raised, by what stands before it.
Message::Telling TellingOf(const Parse& parse, std::string_view logged_mark);

// Reads XLA's table of buffers, if one follows.
void ReadBufferTable(Parse& parse, Circumstances& told);

// A request as a BFC allocator rounds it. A rounded figure stays a range.
inline ByteRange RoundedRequest(ByteRange asked) {
  const uint64_t high = (std::min(asked.high, kLargestSize) + 255) / 256 * 256;
  return {asked.exact() ? high : asked.low, high};
}

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_SHAPES_H_
