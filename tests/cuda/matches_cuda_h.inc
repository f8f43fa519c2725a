// Compiles only if this project's declarations agree with NVIDIA's. Bazel does
// not build it, since it needs cuda.h; ./run does.
#include <cuda.h>

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "allocator/backing/cuda/cuda_abi.h"
#include "tests/cuda/work_functions.h"

namespace bfc::internal::cuda {

// Whether two types are passed alike.
template <typename Ours, typename Theirs>
constexpr bool kAlike = !std::is_pointer_v<Ours> &&
                        !std::is_pointer_v<Theirs> &&
                        sizeof(Ours) == sizeof(Theirs);
template <typename Ours, typename Theirs>
constexpr bool kAlike<Ours*, Theirs*> =
    std::is_const_v<Ours> == std::is_const_v<Theirs> &&
    kAlike<std::remove_const_t<Ours>, std::remove_const_t<Theirs>>;
template <typename R, typename... Ours, typename S, typename... Theirs>
constexpr bool kAlike<R(Ours...), S(Theirs...)> =
    kAlike<R, S> && (kAlike<Ours, Theirs> && ...);

#define ALIKE(ours, theirs) \
  template <>               \
  constexpr bool kAlike<ours, theirs> = true;
ALIKE(void, void)
ALIKE(Context, CUcontext)
ALIKE(StreamHandle, CUstream)
ALIKE(EventHandle, CUevent)
ALIKE(GraphHandle, CUgraph)
ALIKE(PoolHandle, CUmemoryPool)

// cuda.h renames a function to its current symbol with a macro.
#define QUOTE(text) #text
#define EXPAND_AND_QUOTE(text) QUOTE(text)
#define SAME_FUNCTION(name, suffix, ...)                                   \
  static_assert(kAlike<Result(__VA_ARGS__), decltype(cu##name)> &&         \
                    std::string_view("cu" #name #suffix) ==                \
                        EXPAND_AND_QUOTE(cu##name),                        \
                #name);
BFC_CUDA_FUNCTIONS(SAME_FUNCTION)
BFC_CUDA_WORK_FUNCTIONS(SAME_FUNCTION)

#define SAME(ours, theirs) \
  static_assert(static_cast<long>(ours) == static_cast<long>(theirs));
SAME(Result::kSuccess, CUDA_SUCCESS)
SAME(Result::kInvalidValue, CUDA_ERROR_INVALID_VALUE)
SAME(Result::kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY)
SAME(Result::kNotInitialized, CUDA_ERROR_NOT_INITIALIZED)
SAME(Result::kDeinitialized, CUDA_ERROR_DEINITIALIZED)
SAME(Result::kNoDevice, CUDA_ERROR_NO_DEVICE)
SAME(Result::kInvalidDevice, CUDA_ERROR_INVALID_DEVICE)
SAME(Result::kInvalidContext, CUDA_ERROR_INVALID_CONTEXT)
SAME(Result::kInvalidHandle, CUDA_ERROR_INVALID_HANDLE)
SAME(Result::kNotReady, CUDA_ERROR_NOT_READY)
SAME(Result::kIllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS)
SAME(Result::kNotSupported, CUDA_ERROR_NOT_SUPPORTED)
SAME(Result::kStreamCaptureUnsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
SAME(Result::kUnknown, CUDA_ERROR_UNKNOWN)
SAME(kAttributeIntegrated, CU_DEVICE_ATTRIBUTE_INTEGRATED)
SAME(kAttributeVirtualMemory,
     CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)
SAME(kAttributeRdmaWithVirtualMemory,
     CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED)
SAME(kLocationDevice, CU_MEM_LOCATION_TYPE_DEVICE)
SAME(kAllocationPinned, CU_MEM_ALLOCATION_TYPE_PINNED)
SAME(kAccessReadWrite, CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
SAME(kGranularityMinimum, CU_MEM_ALLOC_GRANULARITY_MINIMUM)
SAME(kEventDisableTiming, CU_EVENT_DISABLE_TIMING)
SAME(kCaptureStatusNone, CU_STREAM_CAPTURE_STATUS_NONE)
SAME(kCaptureStatusActive, CU_STREAM_CAPTURE_STATUS_ACTIVE)
SAME(kCaptureModeGlobal, CU_STREAM_CAPTURE_MODE_GLOBAL)
SAME(kCaptureModeRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED)
SAME(kStreamNonBlocking, CU_STREAM_NON_BLOCKING)
SAME(kPoolReleaseThreshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)

#define SAME_FIELD(Ours, ours, Theirs, theirs)          \
  SAME(offsetof(Ours, ours), offsetof(Theirs, theirs)) \
  SAME(sizeof(Ours{}.ours), sizeof(Theirs{}.theirs))
SAME_FIELD(Location, type, CUmemLocation, type)
SAME_FIELD(Location, id, CUmemLocation, id)
SAME_FIELD(AccessDescription, location, CUmemAccessDesc, location)
SAME_FIELD(AccessDescription, flags, CUmemAccessDesc, flags)
SAME_FIELD(AllocationProperties, type, CUmemAllocationProp, type)
SAME_FIELD(AllocationProperties, location, CUmemAllocationProp, location)
SAME_FIELD(AllocationProperties, rdma_capable, CUmemAllocationProp,
           allocFlags.gpuDirectRDMACapable)

}  // namespace bfc::internal::cuda
