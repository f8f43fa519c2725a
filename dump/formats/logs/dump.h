// One dump of TensorFlow's or XLA's allocator, of which any part may be
// missing.
#ifndef BFC_DUMP_FORMATS_LOGS_DUMP_H_
#define BFC_DUMP_FORMATS_LOGS_DUMP_H_

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/records.h"

namespace bfc::internal::logs {

struct Dump {
  struct ListedRegion {
    uint64_t size = 0;
    size_t first_chunk = 0;  // Index into `chunks`.

    bool operator==(const ListedRegion&) const = default;
  };

  void Add(const Record& record);
  // Whether it has more than a header, a picture or a lone statistic.
  bool HasFigures() const;

  std::optional<Header> header;
  uint32_t allocator = 0;
  std::optional<ByteRange> request;  // From lines other than the header.
  std::vector<BinLine> bins;         // In order, each at most once.
  std::vector<ListedRegion> regions;
  std::vector<Chunk> chunks;  // As listed.
  bool tagged = false;
  std::optional<uint64_t> central_gap;  // Its address.
  std::vector<SizeRow> sizes;
  std::optional<ByteRange> sum;
  std::optional<Totals> totals;
  std::optional<ByteRange> free;
  std::array<std::optional<ByteRange>, Statistic::kCount> statistics;
};

// The chunks are in address order and do not overlap. `complete` is set only
// where the dump's other lines prove that none is missing.
State StateOf(Dump dump, const Names& names);

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_DUMP_H_
