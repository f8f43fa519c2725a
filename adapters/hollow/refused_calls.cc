// Calls with no stand-in. Left to the real library, they would crash on the
// hollow device's handles, or need memory that nobody counts.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "adapters/hollow/device.h"
#include "adapters/hollow/entry_points.h"

namespace bfc::hollow {
namespace {

int Refuse(const char* name) {
  if (observer != nullptr) observer(Event::kRefusal, name, nullptr, 0, 0);
  return kNotSupported;
}

// A caller that asks the runtime for a driver's function may ask for any. The
// first few dozen that are missing get a refusal of their own name.
constexpr size_t kNamedRefusals = 64;
std::mutex missing_lock;
auto& missing = *new std::vector<std::string>;

template <size_t kIndex>
int RefuseMissing() {
  std::unique_lock hold(missing_lock);
  const std::string name = kIndex < kNamedRefusals ? missing[kIndex] : "cu*";
  hold.unlock();
  return Refuse(name.c_str());
}

template <size_t... kIndices>
constexpr auto Refusals(std::index_sequence<kIndices...> /*indices*/) {
  return std::array{&RefuseMissing<kIndices>...};
}

void FindEntryPoint(const std::string& name, void** function, int* outcome) {
  if (outcome != nullptr) *outcome = 0;
  *function = dlsym(RTLD_DEFAULT, (name + "_v2").c_str());
  if (*function == nullptr) *function = dlsym(RTLD_DEFAULT, name.c_str());
  if (*function != nullptr) return;
  const std::lock_guard hold(missing_lock);
  const size_t index = std::ranges::find(missing, name) - missing.begin();
  if (index == missing.size()) missing.push_back(name);
  *function = reinterpret_cast<void*>(
      Refusals(std::make_index_sequence<kNamedRefusals + 1>())[std::min(
          index, kNamedRefusals)]);
}

}  // namespace

// clang-format off
#define REFUSED(name) HOLLOW_EXPORT int name() { return Refuse(#name); }
#define TYPED(library, name) \
  REFUSED(library##S##name) REFUSED(library##D##name) \
  REFUSED(library##C##name) REFUSED(library##Z##name)
// The profiler goes on without the device's activity.
#define DECLINED(name) CALL(name, (), return 15)

CALL(cudaGetDriverEntryPoint, (const char* name, void** function, uint64_t, int* outcome),
     FindEntryPoint(name, function, outcome))
CALL(cudaGetDriverEntryPointByVersion,
     (const char* name, void** function, unsigned, uint64_t, int* outcome),
     FindEntryPoint(name, function, outcome))
CALL(cuptiGetResultString, (int, const char** text), *text = "no profiling in a dry run")
TEXT(cusparseGetErrorString, "refused by the hollow device")
// clang-format on

#include "adapters/hollow/refused.inc"

}  // namespace bfc::hollow
