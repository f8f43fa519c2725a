#ifndef BFC_DUMP_FORMATS_PYTORCH_DEVICE_HISTORY_H_
#define BFC_DUMP_FORMATS_PYTORCH_DEVICE_HISTORY_H_

#include <string>

#include "absl/status/status.h"
#include "allocator/base/pytorch_conf.h"
#include "dump/formats/parts/name_table.h"
#include "dump/formats/pytorch/device_record.h"
#include "dump/model/contents.h"

namespace bfc {

// Adds the device's history, if it has one, with all that a replay needs to
// begin where the job did.
absl::Status AddDeviceHistory(const DeviceRecord& device,
                              const std::string& name, const NameTable& names,
                              const PyTorchConf& conf, Contents& contents);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PYTORCH_DEVICE_HISTORY_H_
