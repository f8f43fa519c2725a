// What the kernel says of this process, and limits to put on it.
#ifndef BFC_TESTS_BACKING_PROCESS_H_
#define BFC_TESTS_BACKING_PROCESS_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace bfc {

// Sanitizers map memory and make system calls of their own.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

// A size from /proc/self/status, such as "VmRSS".
int64_t StatusBytes(std::string_view key);
int64_t MappingCount();
// The VmFlags of the mapping that holds `address`.
std::string MappingFlags(uintptr_t address);

// Sets a soft limit, such as RLIMIT_AS, while it lives.
class ScopedLimit {
 public:
  ScopedLimit(int resource, uint64_t bytes);
  ~ScopedLimit();
  ScopedLimit(const ScopedLimit&) = delete;
  ScopedLimit& operator=(const ScopedLimit&) = delete;

 private:
  int resource_;
  uint64_t previous_;
};

// From now on any system call but _exit() kills the process with SIGSYS.
void ForbidSystemCalls();
// From now on this thread's mremap calls that move pages fail with `error`.
void FailPageMoves(int error);

}  // namespace bfc

#endif  // BFC_TESTS_BACKING_PROCESS_H_
