// Which addresses a pool held, and which waited for a stream, at each moment.
#ifndef BFC_DUMP_VIEW_POOL_LOG_H_
#define BFC_DUMP_VIEW_POOL_LOG_H_

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "allocator/backing/backing.h"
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
  void NextMoment();

  // What the backing sees. Addresses must rise from one region to the next.
  void AddRegion(uint64_t address);
  void Hold(uint64_t address, uint64_t size);
  void Release(uint64_t address, uint64_t size);
  void BeginWait(StreamEvents::Event event, Stream stream);
  void EndWait(StreamEvents::Event event) { ended_waits_.push_back(event); }

  // What the replay sees. A free that began a wait leaves its chunk pending.
  void Allocated(uint64_t address, uint64_t size);
  void Freed(uint64_t address, uint64_t size);

  // In order of creation, each reaching as far as it was ever held.
  const std::vector<Region>& regions() const { return regions_; }
  // Those that lasted at least a moment, in order of `from`.
  std::vector<Span> Held() const { return SpansOf(held_); }
  std::vector<Span> Pending() const { return SpansOf(pending_); }
  Extent Locate(uint64_t address, uint64_t size) const;

 private:
  struct Wait {
    Stream stream;
    uint64_t start = 0;
    uint64_t end = 0;
  };

  std::vector<Span> SpansOf(const RangeLog& log) const;

  uint64_t moment_ = 1;
  std::vector<Region> regions_;
  RangeLog held_;
  RangeLog pending_;  // Tagged with the event that each range waits for.
  std::map<uint64_t, Wait> waits_;
  std::optional<uint64_t> unclaimed_wait_;
  // Put off, as the allocator merges a freed chunk before it ends any wait.
  std::vector<StreamEvents::Event> ended_waits_;
};

}  // namespace bfc::view

#endif  // BFC_DUMP_VIEW_POOL_LOG_H_
