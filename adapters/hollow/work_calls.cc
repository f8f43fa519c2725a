// Copies, fills and kernels, which compute nothing.
#include <sys/mman.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "adapters/hollow/card.h"
#include "adapters/hollow/device.h"
#include "adapters/hollow/entry_points.h"

namespace bfc::hollow {
namespace {

// Enough for a batch's mask. Most weights are larger.
constexpr size_t kLargestKeptCopy = 4 << 20;
// Enough for the sizes that ranks exchange.
constexpr size_t kLargestFollowedCopy = 64 << 10;

std::atomic<uint64_t> launches = 0;

// Without touching whole pages, so that a large checkpoint takes no RAM.
void Zero(char* to, size_t bytes) {
  constexpr size_t kStride = 64 << 10;
  const size_t head = -reinterpret_cast<uintptr_t>(to) % kStride;
  const size_t middle = bytes > head ? (bytes - head) / kStride * kStride : 0;
  if (middle == 0 || madvise(to + head, middle, MADV_DONTNEED) != 0) {
    std::memset(to, 0, bytes);
    return;
  }
  std::memset(to, 0, head);
  std::memset(to + head + middle, 0, bytes - head - middle);
}

void Copy(char* to, const char* from, size_t bytes) {
  const auto target = reinterpret_cast<uint64_t>(to);
  const auto source = reinterpret_cast<uint64_t>(from);
  if (target >= kFirstAddress && source >= kFirstAddress) {
    Remember(target, bytes,
             bytes > kLargestFollowedCopy ? "" : Recall(source, bytes));
  } else if (target >= kFirstAddress) {
    Remember(target, bytes, {from, bytes > kLargestKeptCopy ? 0 : bytes});
  } else if (source < kFirstAddress) {
    std::memmove(to, from, bytes);
  } else {
    Zero(to, bytes);
    if (observer != nullptr) observer(Event::kRead, "", to, source, bytes);
  }
}

// What the name of one of PyTorch's kernels tells of its effect.
struct Kernel {
  const char* name = nullptr;  // Null once it has been looked at.
  int output = -1;             // The argument that starts with its address.
  size_t fill_bytes = 0;       // Of each element, if it fills with one value.

  void Classify() {
    const std::string_view text = name;
    const auto has = [text](const char* part) {
      return text.find(part) != std::string_view::npos;
    };
    if (has("vectorized_elementwise") || has("unrolled_elementwise")) {
      output = 2;
    } else if (has("CatArrayBatchedCopy")) {
      output = 0;
    }
    fill_bytes = has("FillFunctorIl")   ? 8
                 : has("FillFunctorIi") ? 4
                 : has("FillFunctorIb") ? 1
                                        : 0;
    name = nullptr;
  }
};

std::mutex kernels_lock;

Kernel& KernelAt(const void* function) {
  static auto* const kernels = new std::unordered_map<const void*, Kernel>;
  return (*kernels)[function];
}

void Launch(const void* function, void** arguments) {
  Count(launches);
  const std::lock_guard hold(kernels_lock);
  Kernel& kernel = KernelAt(function);
  if (kernel.name != nullptr) kernel.Classify();
  if (kernel.output < 0) {
    // A fill with strides, whose target is hidden in a lambda.
    if (kernel.fill_bytes != 0) Forget(0, UINT64_MAX);
    return;
  }
  const auto output = *static_cast<uint64_t*>(arguments[kernel.output]);
  if (kernel.fill_bytes == 0) return Forget(output, 1);
  Remember(output, *static_cast<int*>(arguments[0]) * kernel.fill_bytes,
           {static_cast<char*>(arguments[1]), kernel.fill_bytes});
}

struct Shape {
  unsigned x, y, z;
};

int FunctionAttribute(int attribute) {
  constexpr int kThreads = 0;
  constexpr int kRegisters = 4;
  const KernelAttributes kernel(TheCard());
  if (attribute == kThreads) return kernel.threads_per_block;
  return attribute == kRegisters ? kernel.registers : 0;
}

}  // namespace

HOLLOW_EXPORT uint64_t hollow_launches() { return launches; }

// clang-format off
CALL(cudaMemcpy, (char* to, const char* from, size_t bytes), Copy(to, from, bytes))
CALL(cudaMemcpyAsync, (char* to, const char* from, size_t bytes), Copy(to, from, bytes))
CALL(cudaMemcpyPeerAsync, (char* to, int, const char* from, int, size_t bytes),
     Copy(to, from, bytes))
CALL(cudaMemset, (uint64_t address, char value, size_t bytes), Remember(address, bytes, {value}))
CALL(cudaMemsetAsync, (uint64_t address, char value, size_t bytes),
     Remember(address, bytes, {value}))
NOTHING(cudaMemcpyToSymbol)

CALL(cudaLaunchKernel, (const void* function, Shape, Shape, void** arguments),
     Launch(function, arguments))
CALL(cudaLaunchKernelExC, (void*, const void* function, void** arguments),
     Launch(function, arguments))
NOTHING(cudaLaunchCooperativeKernel) NOTHING(cudaFuncSetAttribute)
CALL(cudaFuncGetAttributes, (KernelAttributes* out), *out = KernelAttributes(TheCard()))
CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor, (int* blocks), *blocks = 2)
CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, (int* blocks), *blocks = 2)

// NOLINTBEGIN(bugprone-reserved-identifier): the code of nvcc calls these.
HOLLOW_EXPORT uint64_t __cudaRegisterFatBinary() { return NewHandle(); }
NOTHING(__cudaRegisterFatBinaryEnd) NOTHING(__cudaUnregisterFatBinary) NOTHING(__cudaRegisterVar)
NOTHING(__cudaRegisterManagedVar) NOTHING(__cudaInitModule)
NOTHING(__cudaPushCallConfiguration) NOTHING(__cudaPopCallConfiguration)
CALL(__cudaRegisterFunction, (void*, const void* function, const char* name),
     const std::lock_guard hold(kernels_lock); KernelAt(function) = {name})
CALL(__cudaGetKernel, (const void** kernel, const void* function), *kernel = function)
CALL(__cudaLaunchKernel, (const void* function, Shape, Shape, void** arguments),
     Launch(function, arguments))
// NOLINTEND(bugprone-reserved-identifier)

// Kernels that are compiled as the job runs: Triton's and NVRTC's.
HANDLE(cuModuleLoad) HANDLE(cuModuleLoadData) HANDLE(cuModuleLoadDataEx) HANDLE(cuModuleGetFunction)
NOTHING(cuModuleUnload) NOTHING(cuFuncSetAttribute) NOTHING(cuFuncSetCacheConfig)
NOTHING(cuTensorMapEncodeTiled) NOTHING(cuLaunchCooperativeKernel)
CALL(cuLaunchKernel, (), Count(launches))
CALL(cuLaunchKernelEx, (), Count(launches))
CALL(cuFuncGetAttribute, (int* value, int attribute), *value = FunctionAttribute(attribute))
CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int* blocks), *blocks = 2)
CALL(cuOccupancyMaxActiveClusters, (int* clusters), *clusters = 1)
// NVRTC asks, and compiles without it.
CALL(cuGetExportTable, (void** table), *table = nullptr; return kNotSupported)
// clang-format on

}  // namespace bfc::hollow
