#include "allocator/base/options.h"

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "allocator/base/byte_size.h"
#include "allocator/base/pytorch_conf.h"

namespace bfc {
namespace {

// In the order of their enums.
constexpr std::array<std::string_view, 3> kPolicies = {"compact", "tensorflow",
                                                       "pytorch"};
constexpr std::array<std::string_view, 3> kGrowths = {"fixed", "regions",
                                                      "paged"};
constexpr std::array<std::string_view, 3> kBackings = {"host", "simulated",
                                                       "cuda"};

absl::Status NotValid(std::string_view value, std::string_view valid) {
  return absl::InvalidArgumentError(absl::StrCat(
      "\"", absl::Utf8SafeCEscape(value), "\" is not valid; use ", valid));
}

template <typename Enum, size_t kCount>
std::optional<Enum> Choose(const std::array<std::string_view, kCount>& names,
                           std::string_view value) {
  for (size_t index = 0; index < kCount; ++index) {
    if (absl::EqualsIgnoreCase(names[index], value)) {
      return static_cast<Enum>(index);
    }
  }
  return std::nullopt;
}

template <std::optional<uint64_t> Options::* kField>
absl::Status SetSize(std::string_view value, Options& options) {
  const absl::StatusOr<uint64_t> bytes = ParseSize(value);
  if (bytes.ok()) options.*kField = *bytes;
  return bytes.status();
}

template <std::string Options::* kField>
absl::Status SetText(std::string_view value, Options& options) {
  options.*kField = value;
  return absl::OkStatus();
}

absl::Status SetBacking(std::string_view value, Options& options) {
  const size_t colon = value.find(':');
  const auto kind = Choose<BackingKind>(kBackings, value.substr(0, colon));
  int device = 0;
  if (!kind ||
      (colon != std::string_view::npos &&
       (kind != BackingKind::kCuda ||
        !absl::SimpleAtoi(value.substr(colon + 1), &device) || device < 0))) {
    return NotValid(value, "host, simulated, cuda or cuda:N");
  }
  options.backing = *kind;
  options.cuda_device = device;
  options.cuda_device_named = colon != std::string_view::npos;
  return absl::OkStatus();
}

absl::Status SetPolicy(std::string_view value, Options& options) {
  const auto policy = Choose<Policy>(kPolicies, value);
  if (!policy) return NotValid(value, "compact, tensorflow or pytorch");
  options.policy = *policy;
  return absl::OkStatus();
}

absl::Status SetGrowth(std::string_view value, Options& options) {
  options.growth = Choose<Growth>(kGrowths, value);
  return options.growth ? absl::OkStatus()
                        : NotValid(value, "fixed, regions or paged");
}

absl::Status SetShards(std::string_view value, Options& options) {
  options.shards.reset();
  if (absl::EqualsIgnoreCase(value, "auto") ||
      absl::SimpleAtoi(value, &options.shards.emplace())) {
    return absl::OkStatus();
  }
  return NotValid(value, "auto or a number");
}

absl::Status SetWait(std::string_view value, Options& options) {
  uint32_t milliseconds = 0;
  if (!absl::SimpleAtoi(value, &milliseconds)) {
    return NotValid(value, "a whole number of milliseconds");
  }
  options.wait = std::chrono::milliseconds(milliseconds);
  return absl::OkStatus();
}

template <bool Options::* kField>
absl::Status SetFlag(std::string_view value, Options& options) {
  return absl::SimpleAtob(value, &(options.*kField))
             ? absl::OkStatus()
             : NotValid(value, "true or false");
}

struct Key {
  std::string_view name;
  absl::Status (*set)(std::string_view value, Options& options);
};

constexpr std::array kKeys = {
    Key{"limit", SetSize<&Options::limit>},
    Key{"backing", SetBacking},
    Key{"policy", SetPolicy},
    Key{"growth", SetGrowth},
    Key{"page_size", SetSize<&Options::page_size>},
    Key{"shards", SetShards},
    Key{"name", SetText<&Options::name>},
    Key{"keep_free", SetSize<&Options::keep_free>},
    Key{"wait_ms", SetWait},
    Key{"timestamps", SetFlag<&Options::timestamps>},
    Key{"dump_on_failure", SetText<&Options::dump_on_failure>},
    Key{"record", SetText<&Options::record>},
    Key{"check", SetFlag<&Options::check>},
};

constexpr auto kPyTorchKeys = std::to_array<std::string_view>(
    {"expandable_segments", "max_split_size_mb", "max_non_split_rounding_mb",
     "large_segment_size_mb", "roundup_power2_divisions",
     "garbage_collection_threshold", "per_process_memory_fraction"});

absl::Status SetPyTorch(std::string_view name, std::string_view value,
                        Options& options) {
  PyTorchConf conf = {.settings = options.pytorch.value_or(PyTorchSettings())};
  if (absl::Status status = SetPyTorchSetting(name, value, conf);
      !status.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("option ", status.message()));
  }
  if (name == kPyTorchKeys[0]) {
    options.growth =
        conf.expandable_segments ? Growth::kPaged : Growth::kRegions;
  } else {
    options.pytorch = conf.settings;
  }
  return absl::OkStatus();
}

absl::Status Apply(std::string_view setting, Options& options) {
  const size_t equals = setting.find('=');
  const std::string_view name =
      absl::StripAsciiWhitespace(setting.substr(0, equals));
  for (const Key& key : kKeys) {
    if (!absl::EqualsIgnoreCase(key.name, name)) continue;
    absl::Status status =
        equals == std::string_view::npos
            ? absl::InvalidArgumentError("it has no value; write key=value")
            : key.set(absl::StripAsciiWhitespace(setting.substr(equals + 1)),
                      options);
    if (status.ok()) return status;
    return absl::InvalidArgumentError(
        absl::StrCat("option ", key.name, ": ", status.message()));
  }
  for (const std::string_view key : kPyTorchKeys) {
    if (!absl::EqualsIgnoreCase(key, name)) continue;
    const std::string_view value =
        equals == std::string_view::npos ? "" : setting.substr(equals + 1);
    return SetPyTorch(key, absl::StripAsciiWhitespace(value), options);
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown option \"", absl::Utf8SafeCEscape(name), "\"; the options are ",
      absl::StrJoin(
          kKeys, ", ",
          [](std::string* out, const Key& key) { out->append(key.name); }),
      ", and for policy=pytorch ", absl::StrJoin(kPyTorchKeys, ", ")));
}

}  // namespace

absl::StatusOr<Options> ParseOptions(std::string_view text, Options base) {
  for (const std::string_view setting :
       absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    if (absl::Status status = Apply(setting, base); !status.ok()) return status;
  }
  return base;
}

std::string_view PolicyName(Policy policy) {
  return kPolicies[static_cast<size_t>(policy)];
}

std::string_view GrowthName(Growth growth) {
  return kGrowths[static_cast<size_t>(growth)];
}

}  // namespace bfc
