// What Linux lets this process have.
#ifndef BFC_ALLOCATOR_PLATFORM_HOST_LIMITS_H_
#define BFC_ALLOCATOR_PLATFORM_HOST_LIMITS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bfc::internal {

struct Cgroup {
  std::string directory;
  bool v2 = false;
  uint64_t limit = 0;
};

// The lowest memory limit of this process's cgroup and its ancestors, under
// cgroup v1 or v2. `root` is put before every path that is read.
std::optional<uint64_t> CgroupMemoryLimit(const std::string& root = "");

// The machine's memory, or the cgroup's limit if that is lower.
uint64_t HostMemoryLimit();

// How much more this process could write to before the kernel kills it: what
// the machine and its cgroups have free or can reclaim, and swap.
class AvailableMemory {
 public:
  explicit AvailableMemory(std::string root = "");

  // Empty if the kernel does not say.
  std::optional<uint64_t> Read() const;

 private:
  std::string root_;
  std::vector<Cgroup> limited_groups_;
};

// `ulimit -v`, if there is one.
std::optional<uint64_t> AddressSpaceLimit();

// vm.max_map_count.
uint64_t MaxMapCount();

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_PLATFORM_HOST_LIMITS_H_
