#include "tests/backing/process.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

namespace bfc {
namespace {

void Must(bool done, const char* call) {
  if (done) return;
  std::perror(call);
  std::abort();
}

uint64_t ExchangeSoftLimit(int resource, uint64_t value) {
  rlimit limit = {};
  Must(getrlimit(resource, &limit) == 0, "getrlimit");
  const rlimit changed = {value, limit.rlim_max};
  Must(setrlimit(resource, &changed) == 0, "setrlimit");
  return limit.rlim_cur;
}

void InstallFilter(std::vector<sock_filter> filter) {
  const sock_fprog program = {static_cast<uint16_t>(filter.size()),
                              filter.data()};
  Must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
       "prctl");
}

}  // namespace

int64_t StatusBytes(std::string_view key) {
  std::ifstream status("/proc/self/status");
  std::string line;
  while (std::getline(status, line) && !line.starts_with(key)) {
  }
  return std::stoll(line.substr(key.size() + 1)) * 1024;
}

int64_t MappingCount() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

std::string MappingFlags(uintptr_t address) {
  std::ifstream smaps("/proc/self/smaps");
  bool inside = false;
  for (std::string line; std::getline(smaps, line);) {
    char* rest = nullptr;
    const uintptr_t begin = std::strtoull(line.c_str(), &rest, 16);
    if (*rest == '-') {
      inside = begin <= address && address < std::strtoull(rest + 1, &rest, 16);
    }
    if (inside && line.starts_with("VmFlags:")) return line;
  }
  return "";
}

ScopedLimit::ScopedLimit(int resource, uint64_t bytes)
    : resource_(resource), previous_(ExchangeSoftLimit(resource, bytes)) {}

ScopedLimit::~ScopedLimit() { ExchangeSoftLimit(resource_, previous_); }

void ForbidSystemCalls() {
  ExchangeSoftLimit(RLIMIT_CORE, 0);
  InstallFilter({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
  });
}

void FailPageMoves(int error) {
  InstallFilter({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mremap, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[3])),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0),
      BPF_STMT(BPF_RET | BPF_K,
               SECCOMP_RET_ERRNO | static_cast<uint32_t>(error)),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  });
}

}  // namespace bfc
