#include "allocator/platform/host_limits.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace bfc::internal {
namespace {

constexpr uint64_t kUnlimited = UINT64_MAX;

std::vector<std::string> Lines(const std::string& path) {
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

// The first number that follows `key` at the start of a line.
std::optional<uint64_t> ReadNumber(const std::string& path,
                                   std::string_view key = "") {
  for (std::string_view line : Lines(path)) {
    uint64_t number = 0;
    if (absl::ConsumePrefix(&line, key) && absl::SimpleAtoi(line, &number)) {
      return number;
    }
  }
  return std::nullopt;
}

bool ListsMemory(std::string_view controllers) {
  return absl::c_linear_search(absl::StrSplit(controllers, ','), "memory");
}

struct CgroupMount {
  bool v2;
  std::string top_group;  // The cgroup that `directory` shows.
  std::string directory;
};

// A line of mountinfo is "ID PARENT DEVICE ROOT DIRECTORY ... - TYPE SOURCE
// OPTIONS", with octal escapes in the paths.
std::optional<CgroupMount> ParseMemoryMount(std::string_view line) {
  const std::vector<std::string_view> fields = absl::StrSplit(line, ' ');
  if (fields.size() < 10) return std::nullopt;
  const std::string_view type = fields[fields.size() - 3];
  CgroupMount mount{.v2 = type == "cgroup2"};
  const bool v1 = type == "cgroup" && ListsMemory(fields.back());
  if (!(v1 || mount.v2) || !absl::CUnescape(fields[3], &mount.top_group) ||
      !absl::CUnescape(fields[4], &mount.directory)) {
    return std::nullopt;
  }
  return mount;
}

// This process's cgroup, as a path below the mount. Empty for the mount itself,
// which is also the best guess where the cgroup lies outside it.
std::string GroupBelow(const CgroupMount& mount, const std::string& root) {
  for (const std::string& line : Lines(root + "/proc/self/cgroup")) {
    const std::vector<std::string_view> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3) continue;
    if (mount.v2 ? !fields[1].empty() : !ListsMemory(fields[1])) continue;
    std::string_view group = absl::StripSuffix(fields[2], "/");
    if (absl::ConsumePrefix(&group, absl::StripSuffix(mount.top_group, "/")) &&
        absl::StartsWith(group, "/") && !absl::StartsWith(group, "/../")) {
      return std::string(group);
    }
  }
  return "";
}

uint64_t LimitOfGroup(const std::string& directory, bool v2) {
  if (v2) return ReadNumber(directory + "/memory.max").value_or(kUnlimited);
  // The second covers ancestors that a container cannot see.
  return std::min(
      ReadNumber(directory + "/memory.limit_in_bytes").value_or(kUnlimited),
      ReadNumber(directory + "/memory.stat", "hierarchical_memory_limit ")
          .value_or(kUnlimited));
}

}  // namespace

std::optional<uint64_t> CgroupMemoryLimit(const std::string& root) {
  uint64_t lowest = kUnlimited;
  for (const std::string& line : Lines(root + "/proc/self/mountinfo")) {
    const std::optional<CgroupMount> mount = ParseMemoryMount(line);
    if (!mount) continue;
    for (std::string group = GroupBelow(*mount, root);;
         group.resize(group.rfind('/'))) {
      const std::string directory = absl::StrCat(root, mount->directory, group);
      lowest = std::min(lowest, LimitOfGroup(directory, mount->v2));
      if (group.empty()) break;
    }
  }
  // Version 1 writes "no limit" as nearly 2^63.
  if (lowest >= uint64_t{1} << 62) return std::nullopt;
  return lowest;
}

uint64_t HostMemoryLimit() {
  const uint64_t machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(machine, CgroupMemoryLimit().value_or(kUnlimited));
}

uint64_t MaxMapCount() {
  constexpr uint64_t kKernelDefault = 65530;
  return ReadNumber("/proc/sys/vm/max_map_count").value_or(kKernelDefault);
}

}  // namespace bfc::internal
