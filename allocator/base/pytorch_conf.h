// The text of PYTORCH_CUDA_ALLOC_CONF.
#ifndef BFC_ALLOCATOR_BASE_PYTORCH_CONF_H_
#define BFC_ALLOCATOR_BASE_PYTORCH_CONF_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/base/pytorch_settings.h"

namespace bfc {

struct PyTorchConf {
  bool expandable_segments = false;
  PyTorchSettings settings;
  // Settings that do not affect placement, each as "key:value".
  std::vector<std::string> others;
};

// Takes "key:value,key:value", also as a shell line that sets the variable.
// With `skipped`, a setting that is unknown or invalid goes there, and is no
// error.
absl::StatusOr<PyTorchConf> ParsePyTorchConf(
    std::string_view text, std::vector<std::string>* skipped = nullptr);

// Ready to paste, and never empty.
std::string FormatPyTorchConf(const PyTorchConf& conf);

// One setting. Semicolons may stand for the commas of a list.
absl::Status SetPyTorchSetting(std::string_view key, std::string_view value,
                               PyTorchConf& conf);

// Refuses what PyTorch refuses.
absl::Status CheckPyTorchSettings(const PyTorchSettings& settings);

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BASE_PYTORCH_CONF_H_
