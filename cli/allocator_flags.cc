#include "cli/allocator_flags.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "allocator/base/pytorch_conf.h"
#include "allocator/options.h"
#include "cli/command.h"
#include "dump/replay/settings.h"

namespace bfc::cli {
namespace {

struct Key {
  std::string_view name;
  const char* type;
  const char* help;
};

constexpr std::string_view kPyTorchConf = "pytorch_conf";

constexpr std::array kKeys = {
    Key{"limit", "SIZE",
        "A cap on the bytes held, such as 16GiB (default: what a snapshot's "
        "job had, else the backing's capacity, which is 1TiB if simulated)"},
    Key{"policy", "NAME",
        "compact (best fit, always split), tensorflow or pytorch (place "
        "exactly as those do). Default: a snapshot's own, else compact"},
    Key{kPyTorchConf, "TEXT",
        "PyTorch's allocator with these settings, written as in "
        "PYTORCH_CUDA_ALLOC_CONF"},
    Key{"growth", "NAME",
        "paged (pages come and go; the default), regions (doubling; the "
        "default for tensorflow; stock segments for pytorch) or fixed (one "
        "region)"},
    Key{"backing", "NAME",
        "simulated (touches no memory; the default), host, cuda or cuda:N"},
    Key{"page_size", "SIZE",
        "How much paged growth takes at a time (default: 2MiB, or 4KiB if the "
        "limit is below 64MiB)"},
    Key{"keep_free", "SIZE",
        "Give back free memory beyond this (default: keep it all)"},
    Key{"shards", "N", "How many threads may allocate at once, or auto"},
    Key{"name", "TEXT", "What dumps call the allocator"},
};

}  // namespace

void AllocatorFlags::DeclareAll(Flags& flags) {
  for (const Key& key : kKeys) Declare(flags, {key.name});
}

void AllocatorFlags::Declare(Flags& flags,
                             std::initializer_list<std::string_view> keys) {
  for (const Key& key : kKeys) {
    if (std::ranges::find(keys, key.name) == keys.end()) continue;
    flags.Option("--" + absl::StrReplaceAll(key.name, {{"_", "-"}}), key.type,
                 values_[key.name], key.help);
  }
}

bool AllocatorFlags::Has(std::string_view key) const {
  const auto found = values_.find(key);
  return found != values_.end() && found->second.has_value();
}

bool AllocatorFlags::HasAny() const {
  return std::ranges::any_of(kKeys,
                             [this](const Key& key) { return Has(key.name); });
}

bool AllocatorFlags::NamesAllocator() const {
  return std::ranges::any_of(kKeys, [this](const Key& key) {
    return Has(key.name) && key.name != "limit" && key.name != "name" &&
           key.name != "backing";
  });
}

absl::StatusOr<Options> AllocatorFlags::ToOptions() const {
  std::vector<std::string> settings;
  for (const auto& [key, value] : values_) {
    if (!value || key == kPyTorchConf) continue;
    if (absl::StrContains(*value, ',')) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--", key, " \"", *value, "\": a value cannot hold a comma"));
    }
    settings.push_back(absl::StrCat(key, "=", *value));
  }
  const std::string text = absl::StrJoin(settings, ",");
  if (!Has(kPyTorchConf)) {
    return ParseOptions(text, {.backing = BackingKind::kSimulated});
  }
  const absl::StatusOr<PyTorchConf> conf =
      ParsePyTorchConf(*values_.at(kPyTorchConf));
  if (!conf.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("--pytorch-conf: ", conf.status().message()));
  }
  absl::StatusOr<Options> options = ParseOptions(text, OptionsOf(*conf));
  if (!options.ok()) return options;
  if (options->policy != Policy::kPyTorch) {
    return absl::InvalidArgumentError(
        absl::StrCat("--pytorch-conf is for policy pytorch, not ",
                     PolicyName(options->policy)));
  }
  if (conf->expandable_segments && options->growth != Growth::kPaged) {
    return absl::InvalidArgumentError(
        "expandable_segments:True is paged growth; leave --growth out");
  }
  return options;
}

}  // namespace bfc::cli
