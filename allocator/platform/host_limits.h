// What Linux lets this process have.
#ifndef BFC_ALLOCATOR_PLATFORM_HOST_LIMITS_H_
#define BFC_ALLOCATOR_PLATFORM_HOST_LIMITS_H_

#include <cstdint>
#include <optional>
#include <string>

namespace bfc::internal {

// The lowest memory limit of this process's cgroup and its ancestors, under
// cgroup v1 or v2. `root` is put before every path that is read.
std::optional<uint64_t> CgroupMemoryLimit(const std::string& root = "");

// The machine's memory, or the cgroup's limit if that is lower.
uint64_t HostMemoryLimit();

// vm.max_map_count.
uint64_t MaxMapCount();

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_PLATFORM_HOST_LIMITS_H_
