#include "allocator/platform/host_limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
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
std::optional<uint64_t> NumberIn(const std::vector<std::string>& lines,
                                 std::string_view key) {
  for (std::string_view line : lines) {
    uint64_t number = 0;
    if (absl::ConsumePrefix(&line, key) &&
        absl::SimpleAtoi(absl::StripSuffix(line, "kB"), &number)) {
      return number;
    }
  }
  return std::nullopt;
}

std::optional<uint64_t> ReadNumber(const std::string& path,
                                   std::string_view key = "") {
  return NumberIn(Lines(path), key);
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
  if (v2) {
    // Above memory.high a job that cannot swap is throttled to a standstill.
    return std::min(
        ReadNumber(directory + "/memory.max").value_or(kUnlimited),
        ReadNumber(directory + "/memory.high").value_or(kUnlimited));
  }
  // The second covers ancestors that a container cannot see.
  return std::min(
      ReadNumber(directory + "/memory.limit_in_bytes").value_or(kUnlimited),
      ReadNumber(directory + "/memory.stat", "hierarchical_memory_limit ")
          .value_or(kUnlimited));
}

std::vector<Cgroup> LimitedGroups(const std::string& root) {
  std::vector<Cgroup> groups;
  for (const std::string& line : Lines(root + "/proc/self/mountinfo")) {
    const std::optional<CgroupMount> mount = ParseMemoryMount(line);
    if (!mount) continue;
    for (std::string group = GroupBelow(*mount, root);;
         group.resize(group.rfind('/'))) {
      const std::string directory = absl::StrCat(root, mount->directory, group);
      const uint64_t limit = LimitOfGroup(directory, mount->v2);
      // Version 1 writes "no limit" as nearly 2^63.
      if (limit < uint64_t{1} << 62)
        groups.push_back({directory, mount->v2, limit});
      if (group.empty()) break;
    }
  }
  return groups;
}

uint64_t Left(uint64_t limit, uint64_t used) {
  return limit - std::min(limit, used);
}

uint64_t AvailableIn(const Cgroup& group, uint64_t free_swap) {
  const auto read = [&](std::string_view file) {
    return ReadNumber(absl::StrCat(group.directory, "/memory.", file));
  };
  const std::vector<std::string> figures =
      Lines(group.directory + "/memory.stat");
  uint64_t used = read(group.v2 ? "current" : "usage_in_bytes").value_or(0);
  for (const char* key :
       {"active_file ", "inactive_file ", "slab_reclaimable "}) {
    used = Left(used,
                NumberIn(figures, absl::StrCat(group.v2 ? "" : "total_", key))
                    .value_or(0));
  }
  if (free_swap == 0) return Left(group.limit, used);
  const uint64_t swap =
      group.v2 ? Left(read("swap.max").value_or(kUnlimited),
                      read("swap.current").value_or(0))
               : Left(read("memsw.limit_in_bytes").value_or(kUnlimited),
                      group.limit);
  return Left(group.limit, used) + std::min(swap, free_swap);
}

}  // namespace

std::optional<uint64_t> CgroupMemoryLimit(const std::string& root) {
  const std::vector<Cgroup> groups = LimitedGroups(root);
  if (groups.empty()) return std::nullopt;
  return std::ranges::min(groups, {}, &Cgroup::limit).limit;
}

AvailableMemory::AvailableMemory(std::string root)
    : root_(std::move(root)), limited_groups_(LimitedGroups(root_)) {}

std::optional<uint64_t> AvailableMemory::Read() const {
  const std::vector<std::string> figures = Lines(root_ + "/proc/meminfo");
  const std::optional<uint64_t> kib = NumberIn(figures, "MemAvailable:");
  if (!kib) return std::nullopt;
  const uint64_t free_swap = 1024 * NumberIn(figures, "SwapFree:").value_or(0);
  uint64_t available = 1024 * *kib + free_swap;
  for (const Cgroup& group : limited_groups_) {
    available = std::min(available, AvailableIn(group, free_swap));
  }
  return available;
}

std::optional<uint64_t> AddressSpaceLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
    return std::nullopt;
  return limit.rlim_cur;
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
