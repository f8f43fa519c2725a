#include "allocator/base/pytorch_conf.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "allocator/base/pytorch_settings.h"

namespace bfc {
namespace {

using Divisions = decltype(PyTorchSettings::roundup_power2_divisions);
using Pair = std::pair<std::string_view, std::string_view>;

// 1 PiB. A larger size means the same, and would overflow in bytes.
constexpr uint64_t kMostMiB = uint64_t{1} << 30;

Pair SplitAtColon(std::string_view text) {
  return absl::StrSplit(text, absl::MaxSplits(':', 1));
}

std::string Quoted(std::string_view text) {
  return absl::StrCat("\"", absl::Utf8SafeCEscape(text.substr(0, 100)), "\"");
}

template <auto kField>
bool SetMiB(std::string_view value, PyTorchConf& conf) {
  uint64_t mib = 0;
  if (!absl::SimpleAtoi(value, &mib)) return false;
  conf.settings.*kField = std::min(mib, kMostMiB);
  return true;
}

bool SetExpandable(std::string_view value, PyTorchConf& conf) {
  return absl::SimpleAtob(value, &conf.expandable_segments);
}

bool SetThreshold(std::string_view value, PyTorchConf& conf) {
  double share = 0;
  if (!absl::SimpleAtod(value, &share) || !(share > 0 && share < 1)) {
    return false;
  }
  conf.settings.garbage_collection_threshold = share;
  return true;
}

bool SetFraction(std::string_view value, PyTorchConf& conf) {
  double share = 0;
  if (!absl::SimpleAtod(value, &share) || !(share >= 0 && share <= 1)) {
    return false;
  }
  conf.settings.per_process_memory_fraction = share;
  return true;
}

bool ParseDivisions(std::string_view text, uint32_t& divisions) {
  return absl::SimpleAtoi(text, &divisions) && std::popcount(divisions) <= 1;
}

// A size sets its own entry. The first also sets those below it, and ">" those
// above the size before it.
bool ParseDivisionList(std::string_view list, Divisions& table) {
  std::optional<size_t> last;
  for (const std::string_view item :
       absl::StrSplit(list, absl::ByAnyChar(",;"), absl::SkipEmpty())) {
    const auto [size, count] = SplitAtColon(item);
    uint32_t divisions = 0;
    uint64_t mib = 0;
    if (!ParseDivisions(count, divisions)) return false;
    if (size == ">") {
      std::fill(table.begin() + last.value_or(0) + 1, table.end(), divisions);
      continue;
    }
    if (!absl::SimpleAtoi(size, &mib) || !std::has_single_bit(mib)) {
      return false;
    }
    const size_t entry =
        std::min<size_t>(std::countr_zero(mib), table.size() - 1);
    std::fill(table.begin() + (last ? entry : 0), table.begin() + entry + 1,
              divisions);
    last = entry;
  }
  return true;
}

bool SetDivisions(std::string_view value, PyTorchConf& conf) {
  Divisions table = {};
  if (absl::ConsumePrefix(&value, "[")) {
    if (!absl::ConsumeSuffix(&value, "]") || !ParseDivisionList(value, table)) {
      return false;
    }
  } else if (ParseDivisions(value, table[0])) {
    std::fill(table.begin() + 1, table.end(), table[0]);
  } else {
    return false;
  }
  conf.settings.roundup_power2_divisions = table;
  return true;
}

bool SetBackend(std::string_view value, PyTorchConf& /*conf*/) {
  return value == "native";
}

struct Key {
  std::string_view name;
  bool (*set)(std::string_view value, PyTorchConf& conf);
  std::string_view valid;
};

constexpr std::string_view kWholeMiB = "a whole number of MiB";

constexpr std::array kKeys = {
    Key{"expandable_segments", SetExpandable, "True or False"},
    Key{"max_split_size_mb", SetMiB<&PyTorchSettings::max_split_size_mb>,
        kWholeMiB},
    Key{"max_non_split_rounding_mb",
        SetMiB<&PyTorchSettings::max_non_split_rounding_mb>, kWholeMiB},
    Key{"large_segment_size_mb",
        SetMiB<&PyTorchSettings::large_segment_size_mb>, kWholeMiB},
    Key{"roundup_power2_divisions", SetDivisions,
        "a power of two, or a list of them such as [256:1,512:2,>:4]"},
    Key{"garbage_collection_threshold", SetThreshold,
        "a number above 0 and below 1"},
    Key{"per_process_memory_fraction", SetFraction, "a number from 0 to 1"},
    Key{"backend", SetBackend,
        "native; bfc cannot replay what the driver's own pool does"},
};

constexpr auto kOtherKeys = std::to_array<std::string_view>({
    "expandable_segments_reserve",
    "expandable_segments_reserve_by_class",
    "graph_capture_record_stream_reuse",
    "pinned_free_catch_all",
    "pinned_max_cached_size_mb",
    "pinned_max_round_threshold_mb",
    "pinned_num_register_threads",
    "pinned_reserve_segment_size_mb",
    "pinned_use_background_threads",
    "pinned_use_cuda_host_register",
    "pinned_use_hip_host_register",
    "release_lock_on_cudamalloc",
    "release_lock_on_hipmalloc",
    "throw_on_cudamalloc_oom",
});

// Without spaces, quotes and "export PYTORCH_CUDA_ALLOC_CONF=". The commas
// within a list become semicolons.
std::string Bare(std::string_view text) {
  constexpr std::string_view kVariable = "_ALLOC_CONF=";
  if (const size_t at = text.find(kVariable); at != std::string_view::npos) {
    text.remove_prefix(at + kVariable.size());
  }
  std::string bare;
  bool in_list = false;
  for (const char c : text) {
    if (absl::ascii_isspace(c) || c == '"' || c == '\'') continue;
    in_list = c == '[' || (in_list && c != ']');
    bare += in_list && c == ',' ? ';' : c;
  }
  return bare;
}

// The shortest text that reads back as the same number.
std::string Exactly(double number) {
  std::array<char, 32> text = {};
  return {text.data(), std::to_chars(text.begin(), text.end(), number).ptr};
}

std::string DivisionsText(const Divisions& table) {
  if (std::ranges::count(table, table[0]) == std::ssize(table)) {
    return absl::StrCat(table[0]);
  }
  size_t first = 0;
  size_t last = table.size() - 1;
  while (table[first + 1] == table[0]) ++first;
  while (table[last] == table.back()) --last;
  std::string text = "[";
  for (size_t entry = first; entry <= last; ++entry) {
    absl::StrAppend(&text, 1 << entry, ":", table[entry], ",");
  }
  return absl::StrCat(text, ">:", table.back(), "]");
}

}  // namespace

absl::Status SetPyTorchSetting(std::string_view key, std::string_view value,
                               PyTorchConf& conf) {
  const std::string name = absl::AsciiStrToLower(key);
  if (const Key* known = std::ranges::find(kKeys, name, &Key::name);
      known != kKeys.end()) {
    if (known->set(value, conf)) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        name, ": ", Quoted(value), " is not valid; use ", known->valid));
  }
  if (std::ranges::count(kOtherKeys, name) != 0) {
    std::string& setting =
        conf.others.emplace_back(absl::StrCat(name, ":", value));
    std::ranges::replace(setting, ';', ',');
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown PyTorch setting ", Quoted(key),
      absl::StrContains(key, '=') ? "; write key:value" : "",
      "; those that affect placement are ",
      absl::StrJoin(kKeys, ", ", [](std::string* out, const Key& known) {
        out->append(known.name);
      })));
}

absl::Status CheckPyTorchSettings(const PyTorchSettings& settings) {
  const uint64_t segment = settings.large_segment_size_mb;
  if (segment <= 10 || segment > kMostMiB) {
    return absl::InvalidArgumentError(absl::StrCat(
        "large_segment_size_mb: ", segment, " is not valid; use more than 10"));
  }
  for (const auto& [name, mib] :
       {std::pair("max_split_size_mb", settings.max_split_size_mb),
        std::pair("max_non_split_rounding_mb",
                  settings.max_non_split_rounding_mb)}) {
    if (mib && (*mib < segment || *mib > kMostMiB)) {
      return absl::InvalidArgumentError(absl::StrCat(
          name, ": ", *mib, " is not valid; use ", segment, " or more"));
    }
  }
  if (std::ranges::any_of(settings.roundup_power2_divisions,
                          [](uint32_t n) { return std::popcount(n) > 1; })) {
    return absl::InvalidArgumentError(
        "roundup_power2_divisions: each must be a power of two, or 0");
  }
  for (const double share : {settings.garbage_collection_threshold,
                             settings.per_process_memory_fraction}) {
    if (share >= 0 && share <= 1) continue;
    return absl::InvalidArgumentError(
        "garbage_collection_threshold and per_process_memory_fraction must be "
        "from 0 to 1");
  }
  return absl::OkStatus();
}

absl::StatusOr<PyTorchConf> ParsePyTorchConf(
    std::string_view text, std::vector<std::string>* skipped) {
  PyTorchConf conf;
  const std::string bare = Bare(text);
  for (const std::string_view setting :
       absl::StrSplit(bare, ',', absl::SkipEmpty())) {
    const auto [key, value] = SplitAtColon(setting);
    absl::Status status = SetPyTorchSetting(key, value, conf);
    if (status.ok()) continue;
    if (skipped == nullptr) return status;
    skipped->emplace_back(setting);
  }
  absl::Status status = CheckPyTorchSettings(conf.settings);
  if (status.ok()) return conf;
  if (skipped == nullptr) return status;
  *skipped = {bare};
  return PyTorchConf();
}

std::string FormatPyTorchConf(const PyTorchConf& conf) {
  const PyTorchSettings& given = conf.settings;
  const PyTorchSettings stock;
  std::vector<std::string> parts;
  const auto add = [&parts](bool differs, std::string_view key,
                            const auto& value) {
    if (differs) parts.push_back(absl::StrCat(key, ":", value));
  };
  add(conf.expandable_segments || given == stock, "expandable_segments",
      conf.expandable_segments ? "True" : "False");
  add(given.large_segment_size_mb != stock.large_segment_size_mb,
      "large_segment_size_mb", given.large_segment_size_mb);
  add(given.max_split_size_mb.has_value(), "max_split_size_mb",
      given.max_split_size_mb.value_or(0));
  add(given.max_non_split_rounding_mb.has_value(), "max_non_split_rounding_mb",
      given.max_non_split_rounding_mb.value_or(0));
  add(given.roundup_power2_divisions != stock.roundup_power2_divisions,
      "roundup_power2_divisions",
      DivisionsText(given.roundup_power2_divisions));
  add(given.garbage_collection_threshold != 0, "garbage_collection_threshold",
      Exactly(given.garbage_collection_threshold));
  add(given.per_process_memory_fraction != 1, "per_process_memory_fraction",
      Exactly(given.per_process_memory_fraction));
  parts.insert(parts.end(), conf.others.begin(), conf.others.end());
  return absl::StrJoin(parts, ",");
}

}  // namespace bfc
