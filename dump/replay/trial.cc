#include "dump/replay/trial.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/base/pytorch_conf.h"
#include "allocator/options.h"
#include "dump/model/history.h"
#include "dump/replay/fit.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"

namespace bfc {

std::optional<Trial> TrySettings(const History& history) {
  if (!history.died || !history.pytorch) return std::nullopt;
  const std::optional<uint64_t> limit = history.failures.back().limit_bytes;
  if (!limit || limit != history.pytorch->limit_bytes) return std::nullopt;
  const absl::StatusOr<ReplayResult> own =
      Replay(history, OwnAllocator(history));
  if (!own.ok() || own->failed_event != history.fatal_event) {
    return std::nullopt;
  }

  Trial trial = {.limit_bytes = *limit};
  const std::vector<PyTorchConf> confs = SettingsToTry(history);
  for (auto conf = confs.begin() + 1; conf != confs.end(); ++conf) {
    trial.settings.push_back(
        {*conf, FindSpare(history, OptionsOf(*conf), *limit)});
  }
  std::ranges::stable_sort(trial.settings, std::greater(),
                           &Trial::Setting::spare_bytes);
  trial.bfc_spare_bytes = FindSpare(
      history, {.backing = BackingKind::kSimulated, .growth = Growth::kPaged},
      *limit);
  return trial;
}

}  // namespace bfc
