// Would other settings have got a job past the request that it died of?
#ifndef BFC_DUMP_REPLAY_TRIAL_H_
#define BFC_DUMP_REPLAY_TRIAL_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "allocator/base/pytorch_conf.h"
#include "dump/model/history.h"

namespace bfc {

struct Trial {
  // How much smaller the limit could be. Empty if the history does not run.
  using Spare = std::optional<uint64_t>;
  struct Setting {
    PyTorchConf conf;
    Spare spare_bytes;
  };

  uint64_t limit_bytes = 0;
  std::vector<Setting> settings;  // Not the job's own. The most to spare first.
  Spare bfc_spare_bytes;
};

// Requires PrepareForReplay(). Empty unless the history is a snapshot's, the
// device's memory ran out, and a replay under the job's own settings fails at
// the same request: nothing less would be worth trusting.
std::optional<Trial> TrySettings(const History& history);

}  // namespace bfc

#endif  // BFC_DUMP_REPLAY_TRIAL_H_
