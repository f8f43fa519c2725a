#include "dump/replay/settings.h"

#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "allocator/base/pytorch_conf.h"
#include "allocator/base/pytorch_settings.h"
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "dump/model/history.h"

namespace bfc {
namespace {

constexpr auto kWorthTrying =
    std::to_array<std::pair<std::string_view, std::string_view>>({
        {"expandable_segments", "False"},
        {"expandable_segments", "True"},
        {"max_split_size_mb", "512"},
        {"max_split_size_mb", "128"},
        {"roundup_power2_divisions", "8"},
    });

PyTorchConf OwnConf(const History& history) {
  return history.pytorch ? history.pytorch->conf : PyTorchConf();
}

}  // namespace

bool PlaceAlike(const PyTorchConf& a, const PyTorchConf& b) {
  return a.expandable_segments == b.expandable_segments &&
         a.settings == b.settings;
}

bool RanOnGpu(const History& history) {
  return history.allocator_name.value_or("").starts_with("cuda");
}

bool RanOnPyTorchAllocator(const History& history) {
  return history.framework == Framework::kPyTorch && RanOnGpu(history);
}

bool KnowsOwnAllocator(const History& history) {
  return RanOnPyTorchAllocator(history) ||
         history.framework == Framework::kBfc ||
         OwnAllocator(history).policy == Policy::kTensorFlow;
}

bool PyTorchCanReplay(const History& history) {
  return history.streams <= kMostPyTorchStreams;
}

Options OwnAllocator(const History& history) {
  if (RanOnPyTorchAllocator(history)) return OptionsOf(OwnConf(history));
  const bool tensorflow = history.framework == Framework::kTensorFlow ||
                          history.framework == Framework::kJax;
  return {.backing = BackingKind::kSimulated,
          .policy = tensorflow ? Policy::kTensorFlow : Policy::kCompact,
          .growth = tensorflow ? Growth::kFixed : Growth::kPaged};
}

Options WithOwnSettings(const History& history, Options options) {
  if (options.policy != Policy::kPyTorch || !history.pytorch) return options;
  const Options own = OwnAllocator(history);
  if (!options.growth) options.growth = own.growth;
  if (!options.pytorch) options.pytorch = own.pytorch;
  if (options.limit) return options;
  if (AreOwnSettings(history, options)) {
    options.limit = history.pytorch->limit_bytes;
  } else if (history.died && history.failures.back().limit_bytes > 0) {
    options.limit = history.failures.back().limit_bytes;
  }
  return options;
}

bool AreOwnSettings(const History& history, const Options& options) {
  return options.policy == Policy::kPyTorch && history.pytorch &&
         PlaceAlike(ConfOf(options), history.pytorch->conf);
}

std::vector<PyTorchConf> SettingsToTry(const History& history) {
  std::vector<PyTorchConf> confs = {OwnConf(history)};
  // A cap, and whatever is not being tried, stay as the job has them.
  PyTorchConf plain = confs[0];
  plain.expandable_segments = false;
  plain.settings.max_split_size_mb.reset();
  plain.settings.roundup_power2_divisions = {};
  for (const auto& [key, value] : kWorthTrying) {
    PyTorchConf conf = plain;
    if (SetPyTorchSetting(key, value, conf).ok() &&
        CheckPyTorchSettings(conf.settings).ok() &&
        !PlaceAlike(conf, confs[0])) {
      confs.push_back(std::move(conf));
    }
  }
  return confs;
}

Options OptionsOf(const PyTorchConf& conf) {
  return {
      .backing = BackingKind::kSimulated,
      .policy = Policy::kPyTorch,
      .growth = conf.expandable_segments ? Growth::kPaged : Growth::kRegions,
      .pytorch = conf.settings};
}

PyTorchConf ConfOf(const Options& options) {
  return {.expandable_segments = options.growth == Growth::kPaged,
          .settings = options.pytorch.value_or(PyTorchSettings())};
}

std::string DescribeOptions(const Options& options) {
  return absl::StrCat(
      "policy=", PolicyName(options.policy), ", ",
      options.policy == Policy::kPyTorch
          ? FormatPyTorchConf(ConfOf(options))
          : absl::StrCat("growth=", GrowthName(*options.growth)));
}

}  // namespace bfc
