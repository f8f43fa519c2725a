#include "tests/cuda/stand_in/kernels.h"

#include <cxxabi.h>

#include <cstddef>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "allocator/backing/cuda/cuda_abi.h"
#include "tests/cuda/stand_in/memory.h"

namespace bfc::internal::cuda::stand_in {
namespace {

struct PointerSlot {
  size_t parameter;
  int element;
  bool writes;
};

struct Kernels {
  struct Kernel {
    const char* name;
    std::optional<std::vector<PointerSlot>> slots;  // From its first launch.
  };
  std::mutex mutex;
  std::unordered_map<const void*, Kernel> by_address;
};

Kernels& kernels() {
  static auto* const kernels = new Kernels;
  return *kernels;
}

// The types in the last brackets of a signature, or none if it is not one.
std::vector<std::string_view> Parameters(std::string_view signature) {
  std::vector<std::string_view> types;
  if (!signature.ends_with(')')) return {};
  size_t end = signature.size() - 1;
  int depth = 0;
  for (size_t at = end; at-- > 0;) {
    const char mark = signature[at];
    if (depth == 0 && (mark == ',' || mark == '(')) {
      const size_t start = at + (mark == ',' ? 2 : 1);
      types.insert(types.begin(), signature.substr(start, end - start));
      if (mark == '(') return types;
      end = at;
    }
    depth += (mark == ')' || mark == '>') - (mark == '(' || mark == '<');
  }
  return {};
}

std::vector<PointerSlot> SlotsOf(const char* mangled) {
  char* const demangled =
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr);
  const std::string signature = demangled == nullptr ? "" : demangled;
  std::free(demangled);
  constexpr std::string_view kOperands = "std::array<char*, ";
  std::vector<PointerSlot> slots;
  size_t parameter = 0;
  for (const std::string_view type : Parameters(signature)) {
    if (type.ends_with('*')) slots.push_back({parameter, 0, false});
    if (type.starts_with(kOperands)) {
      const int count = std::stoi(std::string(type.substr(kOperands.size())));
      for (int operand = 0; operand < count; ++operand) {
        slots.push_back({parameter, operand, operand == 0});
      }
    }
    ++parameter;
  }
  return slots;
}

}  // namespace

void RegisterKernel(const void* kernel, const char* name) {
  const std::lock_guard lock(kernels().mutex);
  kernels().by_address[kernel] = {name};
}

std::vector<Access> AccessesOfLaunch(const void* kernel, void** arguments) {
  const std::lock_guard lock(kernels().mutex);
  const auto known = kernels().by_address.find(kernel);
  if (known == kernels().by_address.end()) return {};
  auto& [name, slots] = known->second;
  if (!slots) slots = SlotsOf(name);
  std::vector<Access> accesses;
  for (const PointerSlot& slot : *slots) {
    const DevicePointer address =
        static_cast<DevicePointer*>(arguments[slot.parameter])[slot.element];
    if (!IsOnHost(address)) accesses.push_back({address, 1, slot.writes});
  }
  return accesses;
}

}  // namespace bfc::internal::cuda::stand_in
