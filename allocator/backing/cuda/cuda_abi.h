// The part of the CUDA driver's ABI that the backing uses, declared here so
// that nothing needs CUDA to build. tests/cuda/run compares it with cuda.h.
#ifndef BFC_ALLOCATOR_BACKING_CUDA_CUDA_ABI_H_
#define BFC_ALLOCATOR_BACKING_CUDA_CUDA_ABI_H_

#include <cstddef>
#include <cstdint>

namespace bfc::internal::cuda {

enum class Result : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kDeinitialized = 4,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kInvalidHandle = 400,
  kNotReady = 600,
  kIllegalAddress = 700,
  kNotSupported = 801,
  kStreamCaptureUnsupported = 900,
  kUnknown = 999,
};

inline bool Ok(Result result) { return result == Result::kSuccess; }

using Device = int;
using DevicePointer = uint64_t;
using MemoryHandle = uint64_t;
using Context = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;

inline constexpr int kAttributeIntegrated = 18;
inline constexpr int kAttributeVirtualMemory = 102;
inline constexpr int kAttributeRdmaWithVirtualMemory = 110;
inline constexpr int kLocationDevice = 1;
inline constexpr int kAllocationPinned = 1;
inline constexpr int kAccessReadWrite = 3;
inline constexpr int kGranularityMinimum = 0;
inline constexpr unsigned kEventDisableTiming = 2;
inline constexpr int kCaptureStatusNone = 0;
inline constexpr int kCaptureModeRelaxed = 2;

struct Location {
  int type = kLocationDevice;
  int id = 0;
};

struct AllocationProperties {
  int type = kAllocationPinned;
  int requested_handle_types = 0;
  Location location;
  void* win32_metadata = nullptr;
  uint8_t compression_type = 0;
  uint8_t rdma_capable = 0;
  uint16_t usage = 0;
  uint8_t reserved[4] = {};
};

struct AccessDescription {
  Location location;
  int flags = kAccessReadWrite;
};

// X(name, suffix of the symbol, parameters...). Without its suffix, a name is
// the symbol of an obsolete ABI.
// clang-format off
#define BFC_CUDA_FUNCTIONS(X) \
  X(Init, , unsigned) \
  X(GetErrorName, , Result, const char**) \
  X(DeviceGetCount, , int*) \
  X(DeviceGet, , Device*, int) \
  X(DeviceGetAttribute, , int*, int, Device) \
  X(DevicePrimaryCtxRetain, , Context*, Device) \
  X(DevicePrimaryCtxRelease, _v2, Device) \
  X(CtxPushCurrent, _v2, Context) \
  X(CtxPopCurrent, _v2, Context*) \
  X(CtxSynchronize, , void) \
  X(ThreadExchangeStreamCaptureMode, , int*) \
  X(MemGetInfo, _v2, size_t*, size_t*) \
  X(MemAlloc, _v2, DevicePointer*, size_t) \
  X(MemFree, _v2, DevicePointer) \
  X(MemGetAllocationGranularity, , size_t*, const AllocationProperties*, int) \
  X(MemAddressReserve, , DevicePointer*, size_t, size_t, DevicePointer, uint64_t) \
  X(MemAddressFree, , DevicePointer, size_t) \
  X(MemCreate, , MemoryHandle*, size_t, const AllocationProperties*, uint64_t) \
  X(MemRelease, , MemoryHandle) \
  X(MemMap, , DevicePointer, size_t, size_t, MemoryHandle, uint64_t) \
  X(MemUnmap, , DevicePointer, size_t) \
  X(MemSetAccess, , DevicePointer, size_t, const AccessDescription*, size_t) \
  X(EventCreate, , EventHandle*, unsigned) \
  X(EventDestroy, _v2, EventHandle) \
  X(EventRecord, , EventHandle, StreamHandle) \
  X(EventQuery, , EventHandle) \
  X(EventSynchronize, , EventHandle) \
  X(StreamIsCapturing, , StreamHandle, int*) \
  X(StreamSynchronize, , StreamHandle)

// Those that an older driver may lack. cuCtxRecordEvent came with CUDA 12.5.
#define BFC_CUDA_OPTIONAL_FUNCTIONS(X) \
  X(CtxRecordEvent, , Context, EventHandle) \
  X(StreamWaitEvent, , StreamHandle, EventHandle, unsigned)
// clang-format on

}  // namespace bfc::internal::cuda

#endif  // BFC_ALLOCATOR_BACKING_CUDA_CUDA_ABI_H_
