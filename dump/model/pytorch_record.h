// What a snapshot tells of PyTorch's own allocator, beside the history that it
// served. Plain data.
#ifndef BFC_DUMP_MODEL_PYTORCH_RECORD_H_
#define BFC_DUMP_MODEL_PYTORCH_RECORD_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "allocator/base/pytorch_conf.h"

namespace bfc {

struct PyTorchRecord {
  static constexpr uint16_t kLastRank = UINT16_MAX;

  // Or a run of pages of an expandable one.
  struct Segment {
    uint64_t address = 0;
    uint64_t size = 0;
    uint32_t stream = 0;  // As in Event.
    uint32_t pool = 0;    // As in Buffer.
    bool small = false;
    uint16_t rank = kLastRank;
  };

  struct Block {
    uint64_t size = 0;          // Only of an older buffer; 0 if unknown.
    bool grew_pool = false;     // A segment or pages were added for it.
    uint16_t rank = kLastRank;  // Of that segment.
  };

  // A buffer that another stream went on using after its free, as
  // record_stream() announces. Its block was reusable after so many events.
  struct Wait {
    uint32_t buffer = 0;
    size_t events = 0;
  };

  PyTorchConf conf;
  std::vector<Segment> segments;  // When the history began, by address.
  // The block of buffer i. A request that failed has none.
  std::vector<Block> blocks;
  // The job gave back its idle memory after so many events, of its own accord
  // or for a request that it could do without. In order.
  std::vector<size_t> cache_emptied;
  std::vector<Wait> waits;     // In the order that they end.
  uint32_t private_pools = 0;  // The highest number that one has.
  uint64_t peak_pool_bytes = 0;
  // PyTorch gave back idle memory because it was refused more.
  bool met_limit = false;

  // PrepareForReplay() works out the rest, and the ranks: each segment's place
  // among all, by address.
  bool prepared = false;
  // The limit under which a replay follows the job, if it met one.
  std::optional<uint64_t> limit_bytes;
  // Before 2.13, the lower of two equal blocks wins, not that of the older
  // segment.
  bool ties_by_address = false;
};

}  // namespace bfc

#endif  // BFC_DUMP_MODEL_PYTORCH_RECORD_H_
