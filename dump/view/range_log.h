// A set of addresses that remembers when each part of it came and went.
#ifndef BFC_DUMP_VIEW_RANGE_LOG_H_
#define BFC_DUMP_VIEW_RANGE_LOG_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace bfc::view {

class RangeLog {
 public:
  // The addresses [start, end) at the moments [from, until).
  struct Range {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t from = 0;
    uint64_t until = 0;  // 0 while it is in the set.
  };

  // Requires that `range` overlaps nothing in the set.
  void Add(const Range& range);
  // Ends the ranges that overlap [start, end), and adds again what they had
  // outside it.
  void Remove(uint64_t start, uint64_t end, uint64_t moment);
  // Makes these the whole set. A range that is there already goes on.
  void Replace(std::map<uint64_t, uint64_t> end_by_start, uint64_t moment);

  // All that there ever were, in the order added.
  const std::vector<Range>& ranges() const { return ranges_; }

 private:
  std::vector<Range> ranges_;
  std::map<uint64_t, size_t> index_by_end_;  // Of those in the set.
};

}  // namespace bfc::view

#endif  // BFC_DUMP_VIEW_RANGE_LOG_H_
