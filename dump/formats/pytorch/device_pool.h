// A device's segments through its trace, found by undoing the trace.
#ifndef BFC_DUMP_FORMATS_PYTORCH_DEVICE_POOL_H_
#define BFC_DUMP_FORMATS_PYTORCH_DEVICE_POOL_H_

#include <cstdint>
#include <vector>

#include "dump/formats/pytorch/device_record.h"

namespace bfc {

struct DevicePool {
  struct Segment {
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t stream = 0;
    // A segment that was gone by the snapshot counts as the common pool's.
    uint32_t pool = 0;
    bool small = false;
  };

  std::vector<Segment> at_start;  // By address.
  // For each entry of the trace, the pool that its address lay in.
  std::vector<uint32_t> pool_of_entry;
};

DevicePool TracePool(const DeviceRecord& device);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PYTORCH_DEVICE_POOL_H_
