// Which addresses a pool held, and which waited for a stream, at each moment.
#ifndef BFC_DUMP_VIEW_POOL_LOG_H_
#define BFC_DUMP_VIEW_POOL_LOG_H_

#include <cstdint>
#include <vector>

#include "allocator/state/state.h"
#include "dump/view/extent.h"
#include "dump/view/range_log.h"

namespace bfc::view {

// An extent at the moments in [from, until). Moment t is just after event t,
// counted from 1.
struct Span {
  Extent extent;
  uint64_t from = 0;
  uint64_t until = 0;  // 0 if it has not ended.
};

class PoolLog {
 public:
  // Ends an event. The changes that follow belong to the next moment.
  void NextMoment() { ++moment_; }

  // What the backing sees. Addresses must rise from one region to the next.
  void AddRegion(uint64_t address);
  void Hold(uint64_t address, uint64_t size);
  void Release(uint64_t address, uint64_t size);

  // What the allocator says: which of its chunks are pending now.
  void SetPending(const std::vector<Chunk>& chunks);
  // Keeps that true enough until it is asked again.
  void Allocated(uint64_t address, uint64_t size);

  // In order of creation, each reaching as far as it was ever held.
  const std::vector<Region>& regions() const { return regions_; }
  // Those that lasted at least a moment, in order of `from`.
  std::vector<Span> Held() const { return SpansOf(held_); }
  std::vector<Span> Pending() const { return SpansOf(pending_); }
  Extent Locate(uint64_t address, uint64_t size) const;

 private:
  std::vector<Span> SpansOf(const RangeLog& log) const;

  uint64_t moment_ = 1;
  std::vector<Region> regions_;
  RangeLog held_;
  RangeLog pending_;
};

}  // namespace bfc::view

#endif  // BFC_DUMP_VIEW_POOL_LOG_H_
