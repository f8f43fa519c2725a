// What a snapshot says of one device, free of pickle. Plain data.
#ifndef BFC_DUMP_FORMATS_PYTORCH_DEVICE_RECORD_H_
#define BFC_DUMP_FORMATS_PYTORCH_DEVICE_RECORD_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "allocator/state/state.h"

namespace bfc {

struct DeviceRecord {
  struct Block {
    Chunk chunk;  // `op_name` is an index into the snapshot's names.
    // These three are its segment's.
    uint64_t stream = 0;
    uint32_t pool = 0;  // A private pool, counted from 1; 0 is the common one.
    bool small = false;
  };

  enum class Action : uint8_t {
    kAllocate,
    kFree,
    // The program has let go of the block, but another stream still uses it. A
    // kFree follows when that is done.
    kAwaitStream,
    kAddSegment,
    kMapPages,  // Of an expandable segment.
    kRelease,   // A segment, or pages of one.
    kOutOfMemory,
  };

  struct Entry {
    Action action = Action::kAllocate;
    uint32_t name = 0;
    uint32_t stack = 0;
    uint64_t address = 0;
    uint64_t size = 0;  // As requested.
    uint64_t stream = 0;
    std::optional<int64_t> step;
    std::optional<uint64_t> device_free;  // For kOutOfMemory.
  };

  // At the time of the snapshot.
  std::vector<Region> segments;
  std::vector<Block> blocks;
  bool expandable = false;
  // bfc stood in for PyTorch's allocator. It has no size classes or segments,
  // and lends memory between streams.
  bool on_bfc = false;
  // What led up to it. The oldest entries may have been dropped.
  std::vector<Entry> trace;
};

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PYTORCH_DEVICE_RECORD_H_
