#ifndef BFC_DUMP_FORMATS_PYTORCH_DEVICE_STATE_H_
#define BFC_DUMP_FORMATS_PYTORCH_DEVICE_STATE_H_

#include <cstddef>

#include "allocator/state/state.h"
#include "dump/formats/parts/name_table.h"
#include "dump/formats/pytorch/device_record.h"

namespace bfc {

// The device after the first `entries` of its trace, found by undoing the rest.
// If the last of those is a failure, the state names it.
//
// A trace gives requested sizes only. Where that leaves the padding of a block
// older than the trace in doubt, the state is not complete, and its figures are
// ranges.
State DeviceState(const DeviceRecord& device, size_t entries,
                  const NameTable& names);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PYTORCH_DEVICE_STATE_H_
